package engine

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/junban-run/junban/internal/jsonvalue"
	"github.com/junban-run/junban/orchestrator/internal/api"
	"github.com/junban-run/junban/orchestrator/internal/store"
	"github.com/junban-run/junban/orchestrator/internal/workflow"
)

// childRun is the run that a workflow task waits for.
type childRun struct {
	Key store.Key
	// Owned runs are stopped with the task.
	Owned bool
}

func (t *task) beginChild(tx *Tx, r *run, def *workflow.Task) error {
	var settings workflow.ChildSettings
	if err := t.render(tx, r, def, &settings); err != nil {
		return err
	}
	target := tx.newest(settings.Name)
	if target == nil {
		return fmt.Errorf("there is no workflow %q", settings.Name)
	}
	key, owned := r.Key, settings.Start == nil || *settings.Start
	if t.Item != noItem && owned {
		key = strings.TrimPrefix(key+"-"+t.Name+"-"+strconv.Itoa(t.Item), "-")
		if len(key) > maxRunKeySize {
			key = digest(key)
		}
	}
	t.Child = &childRun{Key: runKey(target.Name, r.Date, key), Owned: owned}
	tx.wake(t)
	if !owned {
		return nil
	}
	params, err := target.BindParams(settings.Params)
	if err != nil {
		return err
	}
	child := load[*run](tx, t.Child.Key)
	if child == nil {
		from := origin{date: r.Date, key: key, slot: r.Slot && key == r.Key, time: r.Time.time(), params: params}
		if key == "" {
			from.time = target.SlotOf(must(workflow.ParseDate(r.Date)))
		}
		from.Cause = workflow.Cause{Kind: causeParent, Name: r.Workflow}
		tx.newRun(target, from)
	} else if err := t.reuseChild(tx, child, target, params, len(settings.Params) > 0); err != nil {
		return err
	}
	t.Clears = r.clearsOf(def)
	return nil
}

// reuseChild accepts an existing run at the task's first attempt. Later ones retry or clear it, as the task was.
func (t *task) reuseChild(tx *Tx, child *run, target *definition, params []byte, paramsGiven bool) error {
	differs := paramsGiven && !bytes.Equal(params, child.Params)
	switch {
	case t.Number > 1 && !t.resumes(t.owner(tx)):
		if differs && child.hasLiveTasks() {
			return fmt.Errorf("run %s is under way with other parameters", child.id())
		}
		child.clear(tx, nil, true)
		if differs {
			child.Params, child.Upgrade = params, target.version
		}
		child.reopen(tx)
	case differs:
		return fmt.Errorf("run %s already exists with other parameters", child.id())
	case t.Number > 1 && child.State.Ended() && child.State != api.Success:
		child.retry(tx, child.retryable(tx.definition(child.Version)))
		child.reopen(tx)
	}
	return nil
}

func (t *task) watchChild(tx *Tx) {
	child := load[*run](tx, t.Child.Key)
	switch {
	case t.Stop != "" && (child == nil || !t.Child.Owned):
		t.end(tx, api.Failed, "")
	case child == nil:
		if t.Until <= tx.now {
			tx.edit(t)
			t.Until = tx.now.add(min(max(time.Second, tx.now.time().Sub(t.Started.time())/4), slowestPoll))
		}
	case child.State == api.Success:
		t.keepOutput(must(jsonvalue.Encode(map[string]any{"run": child.id()})), false)
		t.end(tx, api.Success, "")
	case child.State.Ended():
		t.end(tx, api.Failed, withCause(fmt.Sprintf("run %s ended as %s", child.id(), child.State), child.firstError(tx)))
	default:
		if t.Until != 0 {
			tx.edit(t)
			t.Until = 0
		}
		child.watch(tx, t)
		if t.Stop != "" && !t.CancelSent {
			tx.edit(t)
			t.CancelSent = true
			child.cancel(tx)
		}
	}
}
