package core

import (
	"context"
	"time"

	"github.com/junban-run/junban/orchestrator/internal/api"
	"github.com/junban-run/junban/orchestrator/internal/engine"
	"github.com/junban-run/junban/orchestrator/internal/store"
)

const (
	tickLimit = 45 * time.Second
	tickPage  = 50
)

// Tick starts the slots that are due, and then attends to whatever is overdue, for at most 45 seconds.
func (c *Core) Tick(ctx context.Context) (ticked api.Ticked, err error) {
	start := c.options.Now()
	for _, lane := range []store.Lane{store.Schedules, store.Work} {
		err := c.eachDue(ctx, store.DueRange{Lane: lane, Until: start.UnixMilli()}, func(page []store.Record) (bool, error) {
			for _, stored := range page {
				if c.options.Now().Sub(start) > tickLimit {
					return false, nil
				}
				ticked.Attended++
				if err := c.overdue(ctx, stored); isUnavailable(err) {
					return false, err
				} else if err != nil {
					ticked.Failed++
				}
			}
			return true, nil
		})
		if err != nil {
			return ticked, err
		}
	}
	return ticked, nil
}

func (c *Core) overdue(ctx context.Context, stored store.Record) error {
	lane := engine.Family(engine.RecordName(stored.Key))
	cause := c.write(ctx, lane, func(tx *engine.Tx) { tx.Overdue(stored.Key) })
	if cause == nil || isUnavailable(cause) {
		return cause
	}
	c.options.Log.ErrorContext(ctx, "a record could not be attended to", "record", stored.Key.String(), "error", cause)
	if err := c.write(ctx, lane, func(tx *engine.Tx) { tx.Postpone(stored, cause) }); err != nil {
		return err
	}
	return cause
}

// Recover picks up, without waiting for their due times, the records that the store's only process left unfinished.
// A record that fails is left to the tick.
func (c *Core) Recover(ctx context.Context) error {
	until := c.options.Now().Add(engine.RecoveryHorizon).UnixMilli()
	return c.eachDue(ctx, store.DueRange{Lane: store.Work, Until: until}, func(page []store.Record) (bool, error) {
		for _, stored := range page {
			if err := c.write(ctx, "", func(tx *engine.Tx) { tx.Recover(stored.Key) }); isUnavailable(err) {
				return false, err
			}
		}
		return true, nil
	})
}

func (c *Core) eachDue(ctx context.Context, due store.DueRange, visit func([]store.Record) (more bool, err error)) error {
	for due.Limit = tickPage; ; {
		page, err := c.options.Store.Due(ctx, due)
		if err != nil {
			return unavailable(err)
		}
		if more, err := visit(page); !more || len(page) < due.Limit {
			return err
		}
		due.After = &page[len(page)-1]
	}
}
