package core

import (
	"context"
	"time"

	"github.com/junban-run/junban/orchestrator/internal/api"
	"github.com/junban-run/junban/orchestrator/internal/engine"
	"github.com/junban-run/junban/orchestrator/internal/step"
)

// Attend handles a message for the orchestrator.
func (c *Core) Attend(ctx context.Context, message engine.Message) error {
	return c.write(ctx, engine.Family(message.Record), func(tx *engine.Tx) { tx.Attend(message) })
}

// asRunner commits only the runner's own record, and leaves what follows from it to the orchestrator.
func (c *Core) asRunner(ctx context.Context, record string, work func(*engine.Tx)) error {
	return c.submit("runner "+engine.Family(record), &operation{ctx: ctx, work: work, handsOver: true})
}

// Claim handles a message for a runner. The step is nil if there is nothing to do.
func (c *Core) Claim(ctx context.Context, message engine.Message, owner string) (next *step.Step, err error) {
	by := engine.Claimant{Owner: owner, Token: c.options.Random()}
	var decided time.Time
	if err := c.asRunner(ctx, message.Record, func(tx *engine.Tx) { next, decided = tx.Claim(message, by), tx.Now() }); err != nil {
		return nil, err
	}
	return c.handOver(next, decided), nil
}

// handOver counts the time that a claim took to commit against its lease.
func (c *Core) handOver(next *step.Step, decided time.Time) *step.Step {
	if next != nil {
		next.Spent += c.Now().Sub(decided)
	}
	return next
}

// ClaimQueue gives a worker the oldest step of its queue, or nil.
func (c *Core) ClaimQueue(ctx context.Context, queue, worker string) (next *step.Step, err error) {
	by := engine.Claimant{Owner: worker, Queue: queue, Token: c.options.Random()}
	var tried []step.Claim
	var decided time.Time
	err = c.write(ctx, "queue "+queue, func(tx *engine.Tx) {
		decided = tx.Now()
		for _, claim := range tried {
			if next = tx.Reclaim(claim); next != nil {
				return
			}
		}
		if next = tx.ClaimQueue(by); next != nil {
			tried = append(tried, next.Claim)
		}
	})
	if err != nil {
		return nil, err
	}
	return c.handOver(next, decided), nil
}

// Beat renews a claim.
func (c *Core) Beat(ctx context.Context, beat step.Beat) (pulse step.Pulse, err error) {
	err = c.asRunner(ctx, beat.Record, func(tx *engine.Tx) { pulse = tx.Beat(beat) })
	return pulse, err
}

// Report records the end of a step. held is false if the claim had lapsed, or the report was already recorded.
func (c *Core) Report(ctx context.Context, report step.Report) (held bool, err error) {
	err = c.asRunner(ctx, report.Record, func(tx *engine.Tx) { held = tx.Report(report) })
	return held, err
}

// Callback takes a service's report to the URL that ends in token.
func (c *Core) Callback(ctx context.Context, token string, body []byte) error {
	return c.write(ctx, token, func(tx *engine.Tx) { tx.Callback(token, body) })
}

// FileArrived records an object's arrival, and starts what it triggers.
func (c *Core) FileArrived(ctx context.Context, file api.File) (lines []api.Event, err error) {
	err = c.write(ctx, "events", func(tx *engine.Tx) { lines = tx.FileArrived(file) })
	return lines, err
}

// Published records a message on a user's topic, and starts what it triggers.
func (c *Core) Published(ctx context.Context, message api.Publication) (lines []api.Event, err error) {
	err = c.write(ctx, "events", func(tx *engine.Tx) { lines = tx.Published(message) })
	return lines, err
}

// Reject records in the ledger something that arrived and could not be used.
func (c *Core) Reject(ctx context.Context, source string, cause error) error {
	return c.write(ctx, "events", func(tx *engine.Tx) { tx.Reject(source, cause.Error()) })
}
