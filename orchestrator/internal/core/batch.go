package core

import (
	"context"
	"slices"

	"github.com/junban-run/junban/orchestrator/internal/engine"
)

// operation is work for a transaction. It is run again for every try, so it must keep nothing from the last.
type operation struct {
	ctx  context.Context
	work func(*engine.Tx)
	// handsOver leaves what the work wakes to the orchestrator.
	handsOver bool

	err  error
	over bool
	// doubt is the error of a commit that held the work and may have landed.
	doubt error
	// turn is signalled once: when the operation is over, or when its caller is to lead the lane.
	turn chan struct{}
}

// write runs work and commits it, together with whatever else waits in the lane.
func (c *Core) write(ctx context.Context, lane string, work func(*engine.Tx)) error {
	return c.submit(lane, &operation{ctx: ctx, work: work})
}

func (c *Core) submit(lane string, op *operation) error {
	switch c.options.Batching {
	case Unbatched:
		c.commitAll([]*operation{op})
		return op.err
	case Together:
		lane = ""
	}
	c.mu.Lock()
	waiting, busy := c.lanes[lane]
	op.turn = make(chan struct{}, 1)
	c.lanes[lane] = append(waiting, op)
	c.mu.Unlock()
	if busy {
		if <-op.turn; op.over {
			return op.err
		}
	}
	c.lead(lane)
	return op.err
}

// lead commits one batch, which starts with the caller's own operation, and passes the lane on.
func (c *Core) lead(lane string) {
	c.mu.Lock()
	batch := c.lanes[lane]
	c.lanes[lane] = nil
	c.mu.Unlock()

	var rest []*operation
	for rest = batch; len(rest) > 0 && !batch[0].over; {
		rest = c.commit(rest)
	}
	for _, op := range batch[1:] {
		if op.over {
			op.turn <- struct{}{}
		}
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if waiting := slices.Concat(rest, c.lanes[lane]); len(waiting) > 0 {
		c.lanes[lane] = waiting
		waiting[0].turn <- struct{}{}
	} else {
		delete(c.lanes, lane)
	}
}

func (c *Core) commitAll(batch []*operation) {
	for len(batch) > 0 {
		batch = c.commit(batch)
	}
}
