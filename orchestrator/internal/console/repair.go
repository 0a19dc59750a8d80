package console

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/junban-run/junban/orchestrator/internal/api"
	"github.com/junban-run/junban/orchestrator/internal/engine"
	"github.com/junban-run/junban/orchestrator/internal/workflow"
)

// choices are the options of an action. Its preview and its confirmation read them alike.
type choices struct {
	Do string
	// State is what a mark sets.
	State api.State
	Note  string
	// Only leaves the downstream tasks out of a clear.
	Only, Latest bool
}

func choicesOf(form url.Values) choices {
	return choices{
		Do: form.Get("do"), State: api.State(cmp.Or(form.Get("state"), string(api.Success))), Note: strings.TrimSpace(form.Get("note")),
		Only: form.Get("only") != "", Latest: form.Get("latest") != "",
	}
}

func (c choices) clear(tasks []string) api.Clear {
	return api.Clear{Tasks: tasks, Downstream: new(!c.Only), Latest: c.Latest}
}

func (c choices) mark() api.Mark { return api.Mark{State: c.State, Note: c.Note} }

func unknownRepair(do string) error {
	return api.Invalid("do must be retry, clear, mark or cancel, not %q", do)
}

type repairPage struct {
	choices
	Run        api.Run
	Task       string
	Effects    []engine.Effect
	Outdated   bool
	Downstream []string
}

// previewRepair has the engine make the repair, and shows what that did instead of committing it.
func (c *console) previewRepair(tx *engine.Tx, r *http.Request) (page, error) {
	id, form := r.PathValue("id"), r.URL.Query()
	p := repairPage{choices: choicesOf(form), Run: tx.Run(id, engine.States), Task: form.Get("task"), Outdated: tx.NewerVersion(id) != ""}
	by, tasks := engine.Request{ID: "previewed", At: c.core.Now()}, strings.Fields(p.Task)
	repair, known := map[string]func(){
		"retry":  func() { tx.Retry(by, id, api.Retry{Tasks: tasks, Latest: p.Latest}) },
		"clear":  func() { tx.Clear(by, id, p.clear(tasks)) },
		"mark":   func() { tx.Mark(by, id, p.Task, p.mark()) },
		"cancel": func() { tx.Cancel(by, id) },
	}[p.Do]
	if !known {
		return page{}, unknownRepair(p.Do)
	}
	if p.Effects = tx.Effects(id, repair); p.Do != "cancel" {
		p.Downstream = tx.Downstream(p.Run.Workflow)
	}
	return page{Template: "repair", Title: p.Do + " " + p.Run.Workflow + " " + runDate(p.Run), Section: "workflows", Body: p}, nil
}

func (c *console) applyRepair(r *http.Request) (_ string, err error) {
	ctx, id, task := r.Context(), r.PathValue("id"), r.PostForm.Get("task")
	switch ask := choicesOf(r.PostForm); ask.Do {
	case "retry":
		_, err = c.core.Retry(ctx, id, api.Retry{Tasks: strings.Fields(task), Latest: ask.Latest})
	case "clear":
		_, err = c.core.Clear(ctx, id, ask.clear(strings.Fields(task)))
	case "mark":
		_, err = c.core.Mark(ctx, id, task, ask.mark())
	case "cancel":
		_, err = c.core.Cancel(ctx, id)
	default:
		err = unknownRepair(ask.Do)
	}
	return runPath(id, ""), err
}

func (c *console) decide(r *http.Request) (string, error) {
	id, verdict := r.PathValue("id"), r.PostForm.Get("verdict")
	if verdict != "approve" && verdict != "reject" {
		return "", api.Invalid("verdict must be approve or reject, not %q", verdict)
	}
	ask := api.Decision{Note: strings.TrimSpace(r.PostForm.Get("note"))}
	item, err := number(r.PostForm, "item", -1, 0, workflow.MaxItems)
	if err != nil {
		return "", err
	}
	if item >= 0 {
		ask.Item = &item
	}
	_, err = c.core.Decide(r.Context(), id, r.PostForm.Get("task"), verdict == "approve", ask)
	return runPath(id, ""), err
}
