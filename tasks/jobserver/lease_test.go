package jobserver

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/junban-run/junban/tasks"
)

// These tests run the real lease and beat on a virtual clock.

// link is one instance's way to the store.
type link struct {
	Store
	cut, loseAnswer atomic.Bool
}

func (l *link) Update(ctx context.Context, id string, change func([]byte) []byte) error {
	if l.cut.Load() {
		return errors.New("unreachable")
	}
	err := l.Store.Update(ctx, id, change)
	if l.loseAnswer.Swap(false) {
		return errors.New("the answer was lost")
	}
	return err
}

type cluster struct {
	t            *testing.T
	link         *link
	owner, other http.Handler
	location     string
	runs, live   atomic.Int32
}

// newCluster has two instances, whose work takes so long unless it is stopped.
func newCluster(t *testing.T, takes time.Duration) *cluster {
	c := &cluster{t: t, link: &link{Store: Memory()}, location: "?"}
	work := func(ctx context.Context, _ any) (int, error) {
		c.runs.Add(1)
		c.live.Add(1)
		defer c.live.Add(-1)
		Progress(ctx, 0.5)
		select {
		case <-ctx.Done():
		case <-time.After(takes):
		}
		return 12, nil
	}
	c.owner, c.other = Handler(c.link, work), Handler(c.link.Store, work)
	return c
}

func (c *cluster) ask(instance http.Handler, method string) (code int, job status) {
	request, reply := httptest.NewRequest(method, "/"+c.location, nil), httptest.NewRecorder()
	request.Header.Set("Idempotency-Key", "key")
	instance.ServeHTTP(reply, request)
	if location := reply.Header().Get("Location"); location != "" {
		c.location = location
	}
	_ = json.Unmarshal(reply.Body.Bytes(), &job)
	return reply.Code, job
}

// after lets time pass, and checks what the other instance then reports.
func (c *cluster) after(wait time.Duration, state tasks.State, says string) status {
	c.t.Helper()
	time.Sleep(wait)
	synctest.Wait()
	_, job := c.ask(c.other, http.MethodGet)
	if job.State != state || !strings.Contains(job.Error, says) {
		c.t.Errorf("got %+v, want %s with %q", job, state, says)
	}
	return job
}

func TestAFortyMinuteJobKeepsItsLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, 40*time.Minute)
		c.ask(c.owner, http.MethodPost)
		c.ask(c.other, http.MethodPost)
		if job := c.after(39*time.Minute, tasks.Running, ""); job.Progress != 0.5 {
			t.Errorf("the other instance shows the progress %v", job.Progress)
		}
		if job := c.after(time.Minute, tasks.Succeeded, ""); string(job.Output) != "12" || c.runs.Load() != 1 {
			t.Errorf("%+v after %d runs", job, c.runs.Load())
		}
		time.Sleep(25 * time.Hour)
		if code, _ := c.ask(c.other, http.MethodGet); code != http.StatusNotFound {
			t.Errorf("a day later the memory store answers %d", code)
		}
	})
}

func TestADeadInstanceIsReportedAfterItsWorkHasStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, time.Hour)
		c.ask(c.owner, http.MethodPost)
		c.link.cut.Store(true)
		if c.after(50*time.Second, tasks.Running, ""); c.live.Load() != 0 {
			t.Error("the work goes on with its lease nearly over")
		}
		c.after(11*time.Second, tasks.Failed, "died")
		c.link.cut.Store(false)
		c.ask(c.other, http.MethodPost)
		if c.after(time.Minute, tasks.Failed, "died"); c.runs.Load() != 1 {
			t.Errorf("the work ran %d times", c.runs.Load())
		}
	})
}

func TestAShortOutageLosesNeitherTheJobNorItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, 20*time.Second)
		c.ask(c.owner, http.MethodPost)
		c.link.cut.Store(true)
		c.after(30*time.Second, tasks.Running, "")
		if code, _ := c.ask(c.owner, http.MethodGet); code != http.StatusServiceUnavailable {
			t.Errorf("without its store an instance answers %d", code)
		}
		c.link.cut.Store(false)
		c.after(6*time.Second, tasks.Succeeded, "")
	})
}

func TestACancelReachesTheOwnerThroughTheStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, time.Hour)
		c.ask(c.owner, http.MethodPost)
		c.ask(c.other, http.MethodDelete)
		c.after(6*time.Second, tasks.Failed, "cancelled")
	})
}

func TestASubmitWhoseWriteLandedUnseenStillRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, time.Second)
		c.link.loseAnswer.Store(true)
		if code, _ := c.ask(c.owner, http.MethodPost); code != http.StatusAccepted {
			t.Errorf("the submit gave %d", code)
		}
		c.after(2*time.Second, tasks.Succeeded, "")
	})
}

func TestANewerRecordIsLeftAlone(t *testing.T) {
	const newer = `{"format": 2, "state": "running"}`
	id, store := strings.Repeat("0", 64), Memory().(*memory)
	_ = store.Update(t.Context(), id, func([]byte) []byte { return []byte(newer) })
	_, err := newServer(store, nil).update(t.Context(), id, failIfAbandoned)
	if err == nil || string(store.records[id].record) != newer {
		t.Errorf("%v, leaving %s", err, store.records[id].record)
	}
}
