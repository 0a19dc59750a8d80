package server

import (
	_ "embed"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/junban-run/junban/internal/identity"
	"github.com/junban-run/junban/orchestrator/internal/api"
	"github.com/junban-run/junban/orchestrator/internal/engine"
	"github.com/junban-run/junban/orchestrator/internal/step"
	"github.com/junban-run/junban/orchestrator/internal/workflow"
)

//go:embed openapi.json
var openAPI []byte

func (s *server) routes() []route {
	return slices.Concat(s.workflowRoutes(), s.runRoutes(), s.overviewRoutes(), s.workerRoutes(), s.intakeRoutes())
}

func (s *server) workflowRoutes() []route {
	return []route{
		post("/v1/apply", identity.Deployer, "Replace the whole set of workflows", s.apply).within(wholeProject),
		view(s, "/v1/workflows", "List the workflows",
			func(tx *engine.Tx, c *call) api.Workflows { return tx.Workflows(c.page()) }, "after", "limit"),
		view(s, "/v1/workflows/{name}", "Show a workflow",
			func(tx *engine.Tx, c *call) api.Workflow { return tx.Workflow(c.name()) }),
		view(s, "/v1/definitions/{version}", "Show a version of a definition",
			func(tx *engine.Tx, c *call) *workflow.Workflow { return tx.Definition(c.PathValue("version")) }),
		post("/v1/workflows/{name}/pause", identity.Operator, "Pause a workflow",
			func(c *call, _ nothing) (api.Workflow, error) { return s.Core.SetPaused(c.Context(), c.name(), true) }),
		post("/v1/workflows/{name}/resume", identity.Operator, "Resume a workflow",
			func(c *call, _ nothing) (api.Workflow, error) { return s.Core.SetPaused(c.Context(), c.name(), false) }),
		post("/v1/workflows/{name}/runs", identity.Operator, "Start a run, or find the one that exists", s.start).answering(http.StatusCreated),
		view(s, "/v1/workflows/{name}/runs", "List a workflow's runs", func(tx *engine.Tx, c *call) api.Runs {
			return tx.Runs(c.name(), api.RunFilter{From: c.query.Get("from"), To: c.query.Get("to"), Page: c.page()})
		}, "from", "to", "after", "limit"),
		view(s, "/v1/workflows/{name}/why", "Say what a date waits for, or why it has no run",
			func(tx *engine.Tx, c *call) api.Why { return tx.WhyDate(c.name(), c.query.Get("date")) }, "date"),
		post("/v1/workflows/{name}/backfill", identity.Operator, "Create the missing runs of a range of dates",
			func(c *call, ask api.Backfill) (api.Operation, error) {
				return s.Core.Backfill(c.Context(), c.name(), ask)
			}),
		post("/v1/workflows/{name}/clear", identity.Operator, "Make the runs of a range of dates go again",
			func(c *call, ask api.ClearRange) (api.Operation, error) {
				return s.Core.ClearRange(c.Context(), c.name(), ask)
			}),
	}
}

func (s *server) runRoutes() []route {
	return []route{
		view(s, "/v1/runs/{id}", "Show a run",
			func(tx *engine.Tx, c *call) api.Run { return tx.Run(c.id(), engine.Outputs) }),
		view(s, "/v1/runs/{id}/why", "Say what a run, or one of its tasks, waits for",
			func(tx *engine.Tx, c *call) api.Why { return tx.Why(c.id(), c.query.Get("task")) }, "task"),
		post("/v1/runs/{id}/retry", identity.Operator, "Make failed tasks go again, with what they held up",
			func(c *call, ask api.Retry) (api.Run, error) { return s.Core.Retry(c.Context(), c.id(), ask) }),
		post("/v1/runs/{id}/clear", identity.Operator, "Make tasks go again, whatever their state",
			func(c *call, ask api.Clear) (api.Run, error) { return s.Core.Clear(c.Context(), c.id(), ask) }),
		post("/v1/runs/{id}/cancel", identity.Operator, "Cancel a run and its outside jobs",
			func(c *call, _ nothing) (api.Run, error) { return s.Core.Cancel(c.Context(), c.id()) }),
		view(s, "/v1/runs/{id}/tasks/{task}", "Show a task with its attempts",
			func(tx *engine.Tx, c *call) api.TaskDetail { return tx.Task(c.id(), c.task(), c.item()) }, "item"),
		get("/v1/runs/{id}/tasks/{task}/log", identity.Viewer, "Read the log of an attempt, by default the newest", s.log, "item", "attempt"),
		view(s, "/v1/runs/{id}/tasks/{task}/output", "Read a task's output",
			func(tx *engine.Tx, c *call) json.RawMessage { return tx.Output(c.id(), c.task()) }),
		post("/v1/runs/{id}/tasks/{task}/mark", identity.Operator, "Set a task's state by hand",
			func(c *call, ask api.Mark) (api.Run, error) { return s.Core.Mark(c.Context(), c.id(), c.task(), ask) }),
		post("/v1/runs/{id}/tasks/{task}/approve", identity.Operator, "Approve an approval",
			func(c *call, ask api.Decision) (api.Run, error) {
				return s.Core.Decide(c.Context(), c.id(), c.task(), true, ask)
			}),
		post("/v1/runs/{id}/tasks/{task}/reject", identity.Operator, "Reject an approval",
			func(c *call, ask api.Decision) (api.Run, error) {
				return s.Core.Decide(c.Context(), c.id(), c.task(), false, ask)
			}),
	}
}

func (s *server) overviewRoutes() []route {
	return []route{
		view(s, "/v1/operations", "List backfills and clears",
			func(tx *engine.Tx, c *call) api.Operations { return tx.Operations(c.page()) }, "after", "limit"),
		view(s, "/v1/operations/{id}", "Show how far a backfill or a clear has come",
			func(tx *engine.Tx, c *call) api.Operation { return tx.Operation(c.id()) }),
		post("/v1/operations/{id}/cancel", identity.Operator, "Cancel a backfill or a clear",
			func(c *call, _ nothing) (api.Operation, error) { return s.Core.CancelOperation(c.Context(), c.id()) }),
		view(s, "/v1/pools", "List the pools and their holders",
			func(tx *engine.Tx, _ *call) api.Pools { return api.Pools{Pools: tx.Pools()} }),
		view(s, "/v1/events", "List incoming events and what came of them",
			func(tx *engine.Tx, c *call) api.Events { return tx.Events(c.page()) }, "after", "limit"),
		view(s, "/v1/audit", "List who did what",
			func(tx *engine.Tx, c *call) api.Actions { return tx.Actions(c.page()) }, "after", "limit"),
		view(s, "/v1/troubles", "List the records whose handling keeps failing",
			func(tx *engine.Tx, _ *call) api.Troubles {
				return api.Troubles{Troubles: append([]api.Trouble{}, tx.Troubles()...)}
			}),
		post("/v1/probes", identity.Operator, "Send a probe through the messages, the timers and the tick",
			func(c *call, _ nothing) (api.Probe, error) { return s.Core.StartProbe(c.Context()) }),
		view(s, "/v1/probes/{id}", "Show how far a probe has come",
			func(tx *engine.Tx, c *call) api.Probe { return tx.Probe(c.id()) }),
		get("/v1/openapi.json", identity.Viewer, "Describe this API",
			func(*call) (json.RawMessage, error) { return openAPI, nil }),
	}
}

func (s *server) workerRoutes() []route {
	return []route{
		post("/v1/queues/{queue}/claim", identity.Worker, "Claim a queue's oldest step", s.claim).answering(http.StatusNoContent),
		post("/v1/claims/beat", identity.Worker, "Renew a claim",
			func(c *call, beat step.Beat) (step.Pulse, error) { return s.Core.Beat(c.Context(), beat) }).within(fromWorker),
		post("/v1/claims/report", identity.Worker, "End a claimed step", s.report).within(fromWorker),
	}
}

func (s *server) intakeRoutes() []route {
	return []route{
		post("/events/storage", identity.Push, "Take a Cloud Storage CloudEvent or notification push", s.fileArrived),
		post("/events/pubsub", identity.Push, "Take a message from one of your own topics", s.published, "topic"),
		post("/tick", identity.Tick, "Start the slots that are due, and attend to what is overdue",
			func(c *call, _ foreign) (api.Ticked, error) { return s.Core.Tick(c.Context()) }),
		post(CallbackPath+"/{token}", anyone, "Take a service's word that its job has ended", s.callback),
		get("/health", anyone, "Say that the server is up", func(*call) (text, error) { return "ok\n", nil }),
	}
}
