package engine

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/junban-run/junban/internal/jsonvalue"
	"github.com/junban-run/junban/orchestrator/internal/api"
	"github.com/junban-run/junban/orchestrator/internal/step"
	"github.com/junban-run/junban/orchestrator/internal/store"
	"github.com/junban-run/junban/orchestrator/internal/workflow"
)

// notice makes a task's record a notification: it is sent like any step, and belongs to no run.
type notice struct {
	Kind     string
	Secrets  []string
	Settings json.RawMessage
	Literal  json.RawMessage
	Facts    json.RawMessage
	Subject  string
}

func (n *notice) task() *workflow.Task {
	def := &workflow.Task{
		Kind: n.Kind, Secrets: n.Secrets, Style: workflow.Call, Timeout: workflow.Duration(2 * time.Minute),
		Retries: 5, RetryDelay: workflow.Duration(30 * time.Second), RetryBackoff: 2,
	}
	unmarshal(n.Settings, &def.Settings)
	return def
}

func (n *notice) fill(next *step.Step) {
	next.Notice = true
	unmarshal(n.Literal, &next.Literal)
	unmarshal(n.Facts, &next.Facts)
}

func unmarshal(data []byte, target any) {
	if err := jsonvalue.Unmarshal(data, target); err != nil {
		refuse(err)
	}
}

// news is what a notification tells. It is also the body that a webhook gets.
type news struct {
	Event    workflow.Occasion `json:"event"`
	Stage    string            `json:"stage,omitempty"`
	Workflow string            `json:"workflow"`
	Date     string            `json:"date"`
	Run      string            `json:"run,omitempty"`
	Task     string            `json:"task,omitempty"`
	Error    string            `json:"error,omitempty"`
	URL      string            `json:"url,omitempty"`
	Text     string            `json:"text"`
}

var headlines = map[workflow.Occasion]string{
	workflow.OnFailed: "failed", workflow.OnLate: "is late", workflow.OnSuccess: "succeeded",
}

func wants(occasion workflow.Occasion) func(workflow.Notify) bool {
	return func(target workflow.Notify) bool { return slices.Contains(target.When, occasion) }
}

func (tx *Tx) notify(targets []workflow.Notify, facts workflow.Facts, told news) {
	told.Stage, told.Workflow, told.Date, told.Run = facts.Stage.Name, facts.Workflow, facts.Date, facts.Run
	subject := fmt.Sprintf("%s %s for %s", strings.TrimSuffix(told.Workflow+" / "+told.Task, " / "), headlines[told.Event], told.Date)
	if told.Stage != "" {
		subject = "[" + told.Stage + "] " + subject
	}
	if tx.config.URL != "" && told.Run != "" {
		told.URL = tx.config.URL + "/runs/" + told.Run
	}
	told.Text = strings.Join(slices.DeleteFunc([]string{subject, told.Error, told.URL}, func(line string) bool { return line == "" }), "\n")
	for _, target := range targets {
		if !wants(told.Event)(target) {
			continue
		}
		literal := map[string]any{"body": told}
		if target.Kind == "slack" {
			literal = map[string]any{"text": told.Text}
		}
		create(tx, store.Key{Group: noticesGroup, ID: tx.random()}, &task{Name: told.Task, Item: noItem, Notice: &notice{
			Kind: target.Kind, Secrets: target.Secrets, Settings: must(jsonvalue.Encode(target.Settings)),
			Literal: must(jsonvalue.Encode(literal)), Facts: must(jsonvalue.Encode(facts)), Subject: subject,
		}}).begin(tx)
	}
}

func (t *task) noticeEnded(tx *Tx) {
	if t.State != api.Success {
		tx.record(api.Event{Source: "notification: " + t.Notice.Subject, Verdict: api.Rejected, Detail: "it could not be sent: " + t.Error})
	}
	tx.remove(t.key)
}

// Unsent gives, for up to a page of notifications that have yet to be sent, the error of the last try or "".
func (tx *Tx) Unsent() []string {
	return mapped(list[*task](tx, store.Range{Group: noticesGroup, Limit: maxPageSize}), func(t *task) string { return t.Error })
}

var occasions = map[api.State]workflow.Occasion{api.Failed: workflow.OnFailed, api.Success: workflow.OnSuccess}

func (r *run) notifyEnd(tx *Tx, def *definition) {
	if occasion := occasions[r.State]; slices.ContainsFunc(def.Notify, wants(occasion)) {
		told := news{Event: occasion}
		if r.State == api.Failed {
			told.Error = r.firstError(tx)
		}
		tx.notify(def.Notify, r.facts(def), told)
	}
}

func (r *run) notifyTaskEnd(tx *Tx, def *definition, t *workflow.Task, cause string) {
	code := r.Codes[t.Index]
	if len(t.Notify) > 0 && !isMarked(code) && slices.ContainsFunc(t.Notify, wants(occasions[stateOf[code]])) {
		tx.notify(t.Notify, r.facts(def), news{Event: occasions[stateOf[code]], Task: t.Name, Error: cause})
	}
}

// firstError says why the run failed.
func (r *run) firstError(tx *Tx) string {
	if r.Error != "" {
		return r.Error
	}
	for _, t := range tx.definition(r.Version).Tasks {
		switch code := r.Codes[t.Index]; {
		case t.AllowFailure:
		case code == codeMarkedFailed:
			return t.Name + " was marked as failed"
		case code == codeFailed:
			return t.Name + ": " + load[*task](tx, r.taskKey(t.Name, noItem)).Error
		}
	}
	return ""
}
