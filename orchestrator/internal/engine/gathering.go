package engine

import (
	"slices"
	"strings"
	"time"

	"github.com/junban-run/junban/orchestrator/internal/api"
	"github.com/junban-run/junban/orchestrator/internal/store"
	"github.com/junban-run/junban/orchestrator/internal/workflow"
)

// gathering is the one record in which a trigger's members meet for a date. It stays after it has fired, so that
// a member that comes again runs the date again.
type gathering struct {
	Head
	Workflow, Date string
	// Members names the trigger's members, and Come those that have arrived.
	Members, Come []string
	// Quiet is when the last file will have settled.
	Quiet moment
	// Call is the last arrival, until it has started a run.
	Call *summons `cbor:",omitempty"`
	Key  string
	Slot bool
	Time moment
}

func gatheringKey(name, date string, trigger workflow.Trigger) store.Key {
	return store.Key{Group: "gatherings/" + slug(name), ID: date + "/" + digest(trigger.String())}
}

func (g *gathering) missing() []string {
	return slices.DeleteFunc(slices.Clone(g.Members), func(member string) bool { return slices.Contains(g.Come, member) })
}

func (g *gathering) plan() plan {
	if g.Call == nil || len(g.missing()) > 0 {
		return plan{}
	}
	return byTimer(g.Quiet)
}

func (tx *Tx) gather(l listener, from origin) api.Event {
	key := gatheringKey(l.workflow, from.date, l.trigger)
	g := load[*gathering](tx, key)
	if g == nil {
		g = create(tx, key, &gathering{Workflow: l.workflow, Date: from.date})
		for _, member := range l.trigger.Members() {
			g.Members = append(g.Members, member.String())
		}
	}
	tx.edit(g)
	if !slices.Contains(g.Come, l.member.String()) {
		g.Come = append(g.Come, l.member.String())
	}
	g.Quiet = max(g.Quiet, tx.now)
	if l.member.File != nil {
		g.Quiet = max(g.Quiet, tx.now.add(time.Duration(l.member.File.Settle)))
	}
	g.Call, g.Key, g.Slot, g.Time = &from.summons, from.key, from.slot, momentOf(from.time)
	if tx.reached(g.plan().at) {
		return g.fire(tx)
	}
	return api.Event{Verdict: api.Gathering, Workflow: g.Workflow, Detail: g.waitsFor(tx.newest(g.Workflow))}
}

func (g *gathering) waitsFor(def *definition) string {
	if missing := g.missing(); len(missing) > 0 {
		return g.Date + " waits for " + strings.Join(missing, " and ")
	}
	return g.Date + " waits for its files to settle, until " + g.Quiet.time().In(def.Zone()).Format(localSecond)
}

func (g *gathering) attend(tx *Tx) {
	if tx.reached(g.plan().at) {
		line := g.fire(tx)
		line.Source = strings.Join(g.Members, " and ")
		tx.record(line)
	}
}

func (g *gathering) fire(tx *Tx) api.Event {
	tx.edit(g)
	call := *g.Call
	g.Call = nil
	def := tx.newest(g.Workflow)
	if def == nil {
		return api.Event{Verdict: api.Rejected, Workflow: g.Workflow, Detail: "the workflow was removed"}
	}
	return tx.summon(def, origin{date: g.Date, key: g.Key, slot: g.Slot, time: g.Time.time(), summons: call})
}
