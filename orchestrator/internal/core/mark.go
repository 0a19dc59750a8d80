package core

import (
	"context"

	"github.com/junban-run/junban/orchestrator/internal/api"
	"github.com/junban-run/junban/orchestrator/internal/engine"
)

// MarkTask is Mark without the answer, which reads a record for each task of the run.
func (c *Core) MarkTask(ctx context.Context, id, task string, ask api.Mark) error {
	by := c.request(ctx)
	return c.write(ctx, id, func(tx *engine.Tx) { tx.Mark(by, id, task, ask) })
}
