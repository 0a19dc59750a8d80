package core

import (
	"context"

	"github.com/junban-run/junban/orchestrator/internal/api"
	"github.com/junban-run/junban/orchestrator/internal/engine"
	"github.com/junban-run/junban/orchestrator/internal/workflow"
)

// Apply replaces the set of workflows with a linked project's. The definitions go first, and the pointer last.
func (c *Core) Apply(ctx context.Context, project *workflow.Project) (api.Applied, error) {
	release, err := engine.Prepare(project)
	if err != nil {
		return api.Applied{}, err
	}
	changed := false
	applied, err := Read(ctx, c, func(tx *engine.Tx) (applied api.Applied) {
		applied, changed = tx.Changes(release)
		return applied
	})
	if err != nil || !changed {
		return applied, err
	}
	for chunks := release.Chunks; len(chunks) > 0; {
		var rest []engine.Chunk
		if err := c.write(ctx, "apply", func(tx *engine.Tx) { rest = tx.Put(chunks) }); err != nil {
			return api.Applied{}, err
		}
		chunks = rest
	}
	by := c.request(ctx)
	return applied, c.write(ctx, "apply", func(tx *engine.Tx) { tx.Apply(by, release) })
}

// Start asks for a run. created is false if it already existed.
func (c *Core) Start(ctx context.Context, name string, ask api.Start) (run api.Run, created bool, err error) {
	by, id := c.request(ctx), ""
	if err := c.write(ctx, "start "+name, func(tx *engine.Tx) { id, created = tx.Start(by, name, ask) }); err != nil {
		return api.Run{}, false, err
	}
	run, err = c.Run(ctx, id)
	return run, created, err
}

// Run shows a run with its outputs.
func (c *Core) Run(ctx context.Context, id string) (api.Run, error) {
	return Read(ctx, c, func(tx *engine.Tx) api.Run { return tx.Run(id, engine.Outputs) })
}

// repair commits an operator's change to a run, and shows the run. With rerun, that says if it is on an old version.
func (c *Core) repair(ctx context.Context, id string, rerun bool, change func(*engine.Tx, engine.Request)) (api.Run, error) {
	by := c.request(ctx)
	if err := c.write(ctx, id, func(tx *engine.Tx) { change(tx, by) }); err != nil {
		return api.Run{}, err
	}
	return Read(ctx, c, func(tx *engine.Tx) api.Run {
		run := tx.Run(id, engine.Outputs)
		if rerun {
			run.NewerVersion = tx.NewerVersion(id)
		}
		return run
	})
}

// Retry makes a run's failed tasks go again, with what they held up.
func (c *Core) Retry(ctx context.Context, id string, ask api.Retry) (api.Run, error) {
	return c.repair(ctx, id, true, func(tx *engine.Tx, by engine.Request) { tx.Retry(by, id, ask) })
}

// Clear makes tasks of a run go again, whatever their state.
func (c *Core) Clear(ctx context.Context, id string, ask api.Clear) (api.Run, error) {
	return c.repair(ctx, id, true, func(tx *engine.Tx, by engine.Request) { tx.Clear(by, id, ask) })
}

// Cancel asks a run to stop. It ends once its live attempts have.
func (c *Core) Cancel(ctx context.Context, id string) (api.Run, error) {
	return c.repair(ctx, id, false, func(tx *engine.Tx, by engine.Request) { tx.Cancel(by, id) })
}

// Mark sets a task's state by hand.
func (c *Core) Mark(ctx context.Context, id, task string, ask api.Mark) (api.Run, error) {
	return c.repair(ctx, id, false, func(tx *engine.Tx, by engine.Request) { tx.Mark(by, id, task, ask) })
}

// Decide approves or rejects an approval, in the caller's name.
func (c *Core) Decide(ctx context.Context, id, task string, approved bool, ask api.Decision) (api.Run, error) {
	return c.repair(ctx, id, false, func(tx *engine.Tx, by engine.Request) { tx.Decide(by, id, task, approved, ask) })
}

// act commits an operator's change, and gives the answer that came with it.
func act[T any](ctx context.Context, c *Core, lane string, change func(*engine.Tx, engine.Request) T) (answer T, err error) {
	by := c.request(ctx)
	err = c.write(ctx, lane, func(tx *engine.Tx) { answer = change(tx, by) })
	return answer, err
}

// SetPaused pauses or resumes a workflow.
func (c *Core) SetPaused(ctx context.Context, name string, paused bool) (api.Workflow, error) {
	return act(ctx, c, name, func(tx *engine.Tx, by engine.Request) api.Workflow {
		tx.SetPaused(by, name, paused)
		return tx.Workflow(name)
	})
}

// Backfill queues the missing runs of a range of dates.
func (c *Core) Backfill(ctx context.Context, name string, ask api.Backfill) (api.Operation, error) {
	return act(ctx, c, name, func(tx *engine.Tx, by engine.Request) api.Operation { return tx.Backfill(by, name, ask) })
}

// ClearRange makes the existing runs of a range of dates go again.
func (c *Core) ClearRange(ctx context.Context, name string, ask api.ClearRange) (api.Operation, error) {
	return act(ctx, c, name, func(tx *engine.Tx, by engine.Request) api.Operation { return tx.ClearRange(by, name, ask) })
}

// CancelOperation stops a backfill or a clear. Cleared runs that have not started are put back as they were.
func (c *Core) CancelOperation(ctx context.Context, id string) (api.Operation, error) {
	by := c.request(ctx)
	if err := c.write(ctx, id, func(tx *engine.Tx) { tx.CancelOperation(by, id) }); err != nil {
		return api.Operation{}, err
	}
	return Read(ctx, c, func(tx *engine.Tx) api.Operation { return tx.Operation(id) })
}
