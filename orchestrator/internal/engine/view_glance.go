package engine

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/junban-run/junban/orchestrator/internal/api"
	"github.com/junban-run/junban/orchestrator/internal/store"
	"github.com/junban-run/junban/orchestrator/internal/workflow"
)

// Stage describes the applied project.
func (tx *Tx) Stage() api.Stage {
	m := tx.manifest()
	stage := api.Stage{Name: m.Stage.Name, Paused: m.Paused}
	if c := load[*catalog](tx, catalogKey); c != nil {
		stage.Applied, stage.AppliedBy = c.Applied.time(), c.AppliedBy
	}
	return stage
}

// Newest gives a workflow's newest definition, or nil if it is not applied. It is shared, and must not be changed.
func (tx *Tx) Newest(name string) *workflow.Workflow {
	if def := tx.newest(name); def != nil {
		return def.Workflow
	}
	return nil
}

// Downstream names the workflows that a success of this one leads to, in the order that they are reached.
func (tx *Tx) Downstream(name string) []string { return tx.manifest().downstreamOf(name) }

// Active lists the runs that count towards the workflows' max_active_runs, however old they are.
func (tx *Tx) Active(names []string) []Column {
	tx.fetch(mapped(names, workflowGate)...)
	var keys []store.Key
	for _, name := range names {
		if g := load[*gate](tx, workflowGate(name)); g != nil {
			keys = append(keys, mapped(g.Holders, func(h holder) store.Key { return h.Key })...)
		}
	}
	tx.fetch(keys...)
	var columns []Column
	for _, key := range keys {
		if r := load[*run](tx, key); r != nil {
			def := tx.definition(r.Version)
			columns = append(columns, Column{Run: r.view(def, false), Definition: def.Workflow, codes: r.Codes})
		}
	}
	return columns
}

// TaskRef names a task of a run.
type TaskRef struct{ Run, Task string }

// Glance is a task with its newest attempt, and without its output. It is zero if the run has no such task.
type Glance struct {
	api.Task
	ItemStates []api.State
}

// Glances reads at most one record for each task, and its run's, in two calls.
func (tx *Tx) Glances(refs []TaskRef) []Glance {
	tx.fetch(slices.Compact(mapped(refs, func(ref TaskRef) store.Key { return parseRunID(ref.Run) }))...)
	glances, keys := make([]Glance, len(refs)), make([]store.Key, len(refs))
	for i, ref := range refs {
		r := tx.requireRun(ref.Run)
		if t := tx.definition(r.Version).Task(ref.Task); t != nil && t.Kind != workflow.KindBlock {
			if glances[i].Task = r.taskView(t); !isPending(r.Codes[t.Index]) {
				keys[i] = r.taskKey(t.Name, noItem)
			}
		}
	}
	tx.fetch(slices.DeleteFunc(slices.Clone(keys), func(key store.Key) bool { return key == store.Key{} })...)
	for i, key := range keys {
		if key == (store.Key{}) {
			continue
		}
		if t := load[*task](tx, key); t != nil {
			if glances[i].Task = t.view(glances[i].Task); glances[i].Items != nil {
				glances[i].ItemStates = mapped(t.Items.Codes, func(code byte) api.State { return stateOf[code] })
			}
		}
	}
	return glances
}

// Effect is what a repair does to one task. A task whose From is live is stopped first.
type Effect struct {
	Task     string
	From, To api.State
}

// Effects makes a repair of a run and lists the tasks that it changes, before any of them starts. In a transaction
// that is never committed, that is a preview.
func (tx *Tx) Effects(id string, repair func()) (effects []Effect) {
	r, before := tx.requireRun(id), map[string]api.State{}
	for _, t := range tx.definition(r.Version).Tasks {
		before[t.Name] = stateOf[r.Codes[t.Index]]
	}
	repair()
	for _, t := range tx.definition(r.Version).Tasks {
		code := r.Codes[t.Index]
		if order, stops := r.After[t.Index]; stops {
			code = order.Then
		}
		if t.Kind != workflow.KindBlock && stateOf[code] != before[t.Name] {
			effects = append(effects, Effect{Task: t.Name, From: before[t.Name], To: stateOf[code]})
		}
	}
	return effects
}

// RunIDParts gives the workflow, the date and any key of a run's ID as people wrote them.
func RunIDParts(id string) []string {
	return mapped(strings.Split(id, "."), func(part string) string {
		if encoded, foreign := strings.CutPrefix(part, "~"); foreign {
			if text, err := base64.RawURLEncoding.DecodeString(encoded); err == nil {
				return string(text)
			}
		}
		return part
	})
}
