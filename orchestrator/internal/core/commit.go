package core

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/junban-run/junban/orchestrator/internal/engine"
	"github.com/junban-run/junban/orchestrator/internal/step"
	"github.com/junban-run/junban/orchestrator/internal/store"
)

const (
	commitLimit  = 50 * time.Second
	maxConflicts = 60
	maxDoubts    = 2
	maxRereads   = 5
)

// attempt is one try at committing a batch.
type attempt struct {
	result engine.Result
	steps  []*step.Step
	// taken are the operations that ran.
	taken []*operation
}

// commit gets at least one operation of the batch over with, and gives those that are not.
func (c *Core) commit(batch []*operation) []*operation {
	// One caller's hanging up must not cut short a commit that others share.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(batch[0].ctx), commitLimit)
	defer cancel()
	var doubtful []engine.Message
	for size, conflicts, doubts := len(batch), 0, 0; ; {
		try := c.decide(ctx, batch[:size])
		var err error
		if len(try.result.Writes) > 0 {
			_, err = c.options.Store.Commit(ctx, try.result.Writes)
		}
		switch {
		case err == nil:
			c.publish(ctx, try, doubtful)
			return finish(batch, try.taken, nil)
		case errors.Is(err, store.ErrInvalid) && len(try.taken) > 1:
			size = len(try.taken) / 2
		case errors.Is(err, store.ErrInvalid):
			return finish(batch, try.taken, err)
		case errors.Is(err, store.ErrConflict) && conflicts < maxConflicts:
			conflicts++
			c.options.Pause(min(2*time.Millisecond<<min(conflicts, 8), 500*time.Millisecond))
		case !errors.Is(err, store.ErrConflict) && doubts < maxDoubts:
			// The commit may have landed. Deciding again finds that out, and its messages can do no harm.
			doubts++
			for _, op := range try.taken {
				if op.err == nil {
					op.doubt = err
				}
			}
			doubtful = append(doubtful, try.result.Messages...)
			c.options.Pause(100 * time.Millisecond)
		default:
			return finish(batch, try.taken, unavailable(err))
		}
	}
}

func finish(batch, taken []*operation, err error) []*operation {
	for _, op := range taken {
		if op.over = true; err != nil {
			op.err = err
		}
	}
	return slices.DeleteFunc(slices.Clone(batch), func(op *operation) bool { return op.over })
}

// decide runs as much of the batch as fits into a transaction. Whatever fails halfway is left out, and the rest run
// again, so that one bad request or record harms only itself.
func (c *Core) decide(ctx context.Context, batch []*operation) attempt {
	followsUp, rereads := true, 0
retry:
	for {
		tx, try, settles := c.begin(ctx), attempt{}, c.options.Executor != nil
		for _, op := range batch {
			if op.over {
				continue
			}
			if len(try.taken) > 0 && tx.Full() {
				break
			}
			spoiled, err := tx.Do(func() { op.work(tx) })
			if again := false; c.options.Batching != Together {
				if again, err = recheck(tx, err, rereads); again {
					rereads++
					continue retry
				}
			}
			if err != nil && op.doubt != nil {
				// A refusal would promise that nothing was changed.
				err = unavailable(op.doubt)
			}
			if spoiled {
				op.err, op.over = err, true
				continue retry
			}
			op.err, try.taken, settles = err, append(try.taken, op), settles || !op.handsOver
		}
		_, err := tx.Do(func() {
			if followsUp && settles {
				tx.Settle()
			}
			if followsUp && c.options.Executor != nil {
				try.steps = tx.ClaimOffered(c.options.Config.Process, c.options.Executor.Room())
			}
			try.result = tx.Result()
		})
		switch {
		case err == nil:
			return try
		case followsUp:
			followsUp = false
		default:
			finish(nil, try.taken, err)
			return attempt{}
		}
	}
}

func (c *Core) publish(ctx context.Context, try attempt, doubtful []engine.Message) {
	if c.options.Observe != nil && len(try.result.Changes) > 0 {
		c.options.Observe(try.result.Changes)
	}
	if len(try.steps) > 0 {
		c.options.Executor.Run(try.steps)
	}
	if messages := slices.Concat(doubtful, try.result.Messages); len(messages) > 0 {
		if err := c.options.Bus.Send(ctx, messages); err != nil {
			c.options.Log.WarnContext(ctx, "a message could not be sent, so the tick will do its work", "error", err)
		}
	}
}
