// Package jobserver turns a Go function into a service for the job kind:
//
//	http.Handle("/jobs", jobserver.Handler(jobserver.Memory(), transfer))
//
// On Cloud Run, use the store of package firestorejobs, and keep the CPU allocated between requests.
package jobserver

import (
	"context"
	"net/http"

	"github.com/junban-run/junban/internal/jsonvalue"
)

// Handler serves the submit and status protocol at whatever one path it is given. A POST starts work with its JSON
// body as the input, once for each Idempotency-Key. GET and DELETE take the same path with a query string.
//
// The context of work ends when the job is cancelled, and when other instances are about to take this one for
// dead. The job ends when work returns. The handler authenticates nobody: leave that to Cloud Run's IAM.
func Handler[In, Out any](store Store, work func(ctx context.Context, input In) (Out, error)) http.Handler {
	return newServer(store, func(body []byte) (function, error) {
		var input In
		if len(body) > 0 {
			if err := jsonvalue.Unmarshal(body, &input); err != nil {
				return nil, err
			}
		}
		return func(ctx context.Context) (any, error) { return work(ctx, input) }, nil
	})
}

// Progress reports how far the job of ctx has come, from 0 to 1. It is cheap, and does nothing outside a job.
func Progress(ctx context.Context, fraction float64) {
	if job, ok := ctx.Value(contextKey{}).(*execution); ok && fraction >= 0 {
		fraction = min(fraction, 1)
		job.progress.Store(&fraction)
	}
}

// Key returns the Idempotency-Key of the job of ctx, or "" outside a job.
func Key(ctx context.Context) string {
	if job, ok := ctx.Value(contextKey{}).(*execution); ok {
		return job.key
	}
	return ""
}

type contextKey struct{}
