package engine

import (
	"errors"
	"time"

	"github.com/junban-run/junban/orchestrator/internal/api"
	"github.com/junban-run/junban/orchestrator/internal/step"
	"github.com/junban-run/junban/orchestrator/internal/store"
)

const (
	parkAfter = 5
	parkedFor = 24 * time.Hour
)

// trouble counts the failures to attend to one record. It stands for as long as that record's due time is Until.
type trouble struct {
	Head
	Record   store.Key
	Error    string
	Failures int
	Until    moment
}

func (t *trouble) plan() plan { return byTick(t.Until.add(time.Hour)) }

func (t *trouble) attend(tx *Tx) {
	if tx.reached(t.plan().at) {
		tx.remove(t.key)
	}
}

// Postpone moves on the due time of a record whose handling failed, so that it harms only itself. The record's body
// is written back as it was, since it may not even decode.
func (tx *Tx) Postpone(stored store.Record, cause error) {
	if errors.Is(cause, ErrNewerFormat) || must(tx.snapshot.Get(stored.Key))[0].Revision != stored.Revision {
		return
	}
	key := store.Key{Group: troublesGroup, ID: digest(RecordName(stored.Key))}
	failures := 1
	if earlier := load[*trouble](tx, key); earlier != nil && int64(earlier.Until) == stored.Due {
		failures += earlier.Failures
	}
	wait := parkedFor
	if failures < parkAfter {
		wait = time.Minute << (failures - 1)
	}
	stored.Due = int64(tx.now.add(wait))
	create(tx, key, &trouble{Record: stored.Key, Error: step.Head(cause.Error(), step.MaxErrorSize), Failures: failures, Until: moment(stored.Due)})
	tx.raw = append(tx.raw, store.Write{Record: stored})
}

// Troubles lists the records whose handling keeps failing.
func (tx *Tx) Troubles() []api.Trouble {
	current := []api.Trouble{}
	for _, t := range list[*trouble](tx, store.Range{Group: troublesGroup, Limit: defaultPageSize}) {
		if must(tx.snapshot.Get(t.Record))[0].Due == int64(t.Until) {
			current = append(current, api.Trouble{
				Record: t.Record.String(), Error: t.Error, Failures: t.Failures, Parked: t.Failures >= parkAfter, Next: t.Until.time(),
			})
		}
	}
	return current
}
