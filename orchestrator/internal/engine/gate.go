package engine

import (
	"slices"

	"github.com/junban-run/junban/orchestrator/internal/store"
)

// gate is the one semaphore behind pools, max_active_runs, an operation's parallel, and pauses. Its holders are
// named, so a second release does nothing. Its waiters are records of their own, oldest date first.
type gate struct {
	Head
	// Limit of zero makes a gate that only opens and closes.
	Limit   int
	Closed  bool
	Holders []holder
	Waiting int
	// Chained marks the gate of a workflow one of whose runs has waited for the past.
	Chained bool `cbor:",omitempty"`
}

type holder struct {
	Key       store.Key
	Run, Task string
	Since     moment
	// Failed holders keep everyone else out.
	Failed bool `cbor:",omitempty"`
}

type waiter struct {
	Head
	Key store.Key
}

// applicant is a run or a task.
type applicant interface {
	record
	seat() *Seat
	holder() holder
	// rank orders waiters, and differs for any two.
	rank() string
	// admit tries all of the applicant's gates. It has just been called to the front of one.
	admit(tx *Tx, front store.Key)
}

const gatesGroup = "gates"

var stageGate = store.Key{Group: gatesGroup, ID: "stage"}

func pauseGate(workflow string) store.Key {
	return store.Key{Group: gatesGroup, ID: "pause/" + workflow}
}

func workflowGate(workflow string) store.Key {
	return store.Key{Group: gatesGroup, ID: "workflow/" + workflow}
}

func poolGate(pool string) store.Key { return store.Key{Group: gatesGroup, ID: "pool/" + pool} }

func operationGate(id, workflow string) store.Key {
	return store.Key{Group: gatesGroup, ID: "operation/" + id + "/" + workflow}
}

// gate loads a gate, or creates it with a limit.
func (tx *Tx) gate(key store.Key, limit int) *gate {
	if g := load[*gate](tx, key); g != nil {
		return g
	}
	return create(tx, key, &gate{Limit: limit})
}

func (g *gate) weight() int { return 300 * len(g.Holders) }

func (g *gate) set(tx *Tx, limit int, closed bool) {
	if g.Limit != limit || g.Closed != closed {
		g.Limit, g.Closed = limit, closed
		g.changed(tx)
	}
}

func (g *gate) changed(tx *Tx) {
	tx.edit(g)
	if g.Waiting > 0 && g.hasRoom() {
		tx.wake(g)
	}
}

func (g *gate) hasRoom() bool {
	failed := func(h holder) bool { return h.Failed }
	return !g.Closed && (g.Limit == 0 || len(g.Holders) < g.Limit) && !slices.ContainsFunc(g.Holders, failed)
}

// bars also keeps newcomers from passing those who wait.
func (g *gate) bars(front store.Key) bool { return !g.hasRoom() || g.Waiting > 0 && g.key != front }

func (g *gate) waiters() string { return "waiters/" + g.key.ID }

func (g *gate) attend(tx *Tx) {
	for g.Waiting > 0 && g.hasRoom() {
		if tx.Full() {
			tx.wake(g)
			return
		}
		tx.edit(g)
		first := list[*waiter](tx, store.Range{Group: g.waiters(), Limit: 1})
		if len(first) == 0 {
			g.Waiting = 0
			return
		}
		tx.remove(first[0].key)
		g.Waiting--
		if a := load[applicant](tx, first[0].Key); a != nil {
			tx.edit(a)
			a.seat().Place = nil
			a.admit(tx, g.key)
		}
	}
}

func (g *gate) setFailed(tx *Tx, key store.Key, failed bool) {
	for i := range g.Holders {
		if g.Holders[i].Key == key {
			g.Holders[i].Failed = failed
			g.changed(tx)
		}
	}
}

// Seat is an applicant's side of its gates.
type Seat struct {
	Holds []store.Key `cbor:",omitempty"`
	// Place is the one line that the applicant waits in.
	Place *place `cbor:",omitempty"`
}

type place struct {
	Gate, Waiter store.Key
}

func (s *Seat) seat() *Seat { return s }

func (s *Seat) take(tx *Tx, a applicant, g *gate) {
	if slices.Contains(s.Holds, g.key) {
		return
	}
	tx.edit(a)
	tx.edit(g)
	h := a.holder()
	h.Since = tx.now
	s.Holds, g.Holders = append(s.Holds, g.key), append(g.Holders, h)
}

func (s *Seat) release(tx *Tx, a applicant, key store.Key) {
	i := slices.Index(s.Holds, key)
	if i < 0 {
		return
	}
	tx.edit(a)
	s.Holds = slices.Delete(s.Holds, i, i+1)
	g := load[*gate](tx, key)
	g.Holders = slices.DeleteFunc(g.Holders, func(h holder) bool { return h.Key == a.head().key })
	g.changed(tx)
}

func (s *Seat) releaseAll(tx *Tx, a applicant) {
	for len(s.Holds) > 0 {
		s.release(tx, a, s.Holds[0])
	}
}

func (s *Seat) joinLine(tx *Tx, a applicant, g *gate) {
	tx.edit(a)
	s.Place = &place{Gate: g.key, Waiter: store.Key{Group: g.waiters(), ID: a.rank()}}
	create(tx, s.Place.Waiter, &waiter{Key: a.head().key})
	g.Waiting++
	g.changed(tx)
}

func (s *Seat) leaveLine(tx *Tx, a applicant) {
	if s.Place == nil {
		return
	}
	tx.edit(a)
	g := load[*gate](tx, s.Place.Gate)
	tx.edit(g)
	g.Waiting--
	tx.remove(s.Place.Waiter)
	s.Place = nil
}
