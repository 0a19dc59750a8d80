package jobserver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"time"

	"github.com/junban-run/junban/internal/jsonvalue"
	"github.com/junban-run/junban/internal/netguard"
	"github.com/junban-run/junban/tasks"
)

const (
	maxOutput = 512 << 10
	maxError  = 8 << 10
	// saveLimit is how long an end that cannot be stored is tried again.
	saveLimit = time.Hour
)

var (
	errCancelled = errors.New("the job was cancelled")
	errLeaseLost = errors.New("the job was stopped because its instance could not renew its lease in the store")

	// The caller chooses the callback's URL, so it gets the same guard as a workflow's.
	callbacks = &http.Client{Transport: netguard.Transport(true), Timeout: 30 * time.Second}
)

// execution is a job that runs in this instance.
type execution struct {
	*server
	id, key, callback string
	progress          atomic.Pointer[float64]
	stop              context.CancelCauseFunc
}

func (e *execution) fraction() float64 {
	if fraction := e.progress.Load(); fraction != nil {
		return *fraction
	}
	return 0
}

// launch runs work in the background. ctx must never end.
func (s *server) launch(ctx context.Context, e *execution, lease time.Time, work function) {
	workCtx, stop := context.WithCancelCause(context.WithValue(ctx, contextKey{}, e))
	e.stop = stop
	s.local.Store(e.id, e)
	ended := make(chan status, 1)
	go func() {
		end := failure(errors.New("the job's goroutine exited without returning"))
		defer func() {
			if cause := recover(); cause != nil {
				slog.Error("jobserver: a job panicked", "key", e.key, "panic", cause, "stack", string(debug.Stack()))
				end = failure(fmt.Errorf("panic: %v", cause))
			}
			ended <- end
		}()
		end = perform(workCtx, work)
	}()
	go func() {
		defer s.local.Delete(e.id)
		defer stop(nil)
		e.finish(ctx, e.renewUntil(ctx, lease, ended))
	}()
}

func perform(ctx context.Context, work function) status {
	output, err := work(ctx)
	if ctx.Err() != nil {
		err = context.Cause(ctx) // What stopped early may be partial.
	}
	if err != nil {
		return failure(err)
	}
	encoded, err := jsonvalue.Encode(output)
	if err != nil {
		return failure(fmt.Errorf("encode the job's output: %w", err))
	}
	if len(encoded) > maxOutput {
		// The work is done, so it succeeds. This stand-in fits any store, and Junban still marks it as truncated.
		encoded = []byte(`"the output was larger than the limit of 512 KiB` + strings.Repeat(" ", maxOutput) + `"`)
	}
	return status{State: tasks.Succeeded, Output: encoded}
}

func failure(err error) status {
	text := err.Error()
	return status{State: tasks.Failed, Error: text[:min(len(text), maxError)]}
}

// renewUntil keeps the lease until the work ends. If it cannot, it stops the work while a quarter of the lease is
// left, so that a retry does not overlap it.
func (e *execution) renewUntil(ctx context.Context, lease time.Time, ended <-chan status) status {
	fence := time.AfterFunc(time.Until(lease)-e.lease/4, func() { e.stop(errLeaseLost) })
	defer fence.Stop()
	for {
		select {
		case end := <-ended:
			return end
		case <-time.After(e.beat):
		}
		job, err := e.update(ctx, e.id, func(job *record) bool {
			job.Lease, job.Progress = time.Now().Add(e.lease), e.fraction()
			return job.State == tasks.Running
		})
		switch {
		case err != nil:
			slog.Warn("jobserver: renew a job's lease", "key", e.key, "error", err)
		case job.State != tasks.Running:
			e.stop(errLeaseLost)
		case job.CancelAsked:
			e.stop(errCancelled)
		default:
			fence.Reset(time.Until(job.Lease) - e.lease/4)
		}
	}
}

// finish stores the end, and only then tells Junban.
func (e *execution) finish(ctx context.Context, end status) {
	for limit := time.Now().Add(saveLimit); time.Now().Before(limit); time.Sleep(e.beat) {
		job, err := e.update(ctx, e.id, func(job *record) bool {
			if job.State != tasks.Running && job.State != "" {
				return false
			}
			job.status = end
			return true
		})
		if err == nil {
			e.callBack(job.status)
			return
		}
		slog.Error("jobserver: store a job's end", "key", e.key, "error", err)
	}
}

// callBack tries once, since polling finds the end anyway.
func (e *execution) callBack(end status) {
	if e.callback == "" {
		return
	}
	body, _ := jsonvalue.Encode(end) // It has been through JSON already.
	response, err := callbacks.Post(e.callback, "application/json", bytes.NewReader(body))
	if err != nil {
		// The outer error names the URL, which is a credential.
		slog.Warn("jobserver: the callback failed", "key", e.key, "error", errors.Unwrap(err))
		return
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		slog.Warn("jobserver: the callback was refused", "key", e.key, "status", response.StatusCode)
	}
}
