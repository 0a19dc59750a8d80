package core_test

import (
	"context"
	"testing"
	"time"

	"github.com/junban-run/junban/orchestrator/internal/api"
	"github.com/junban-run/junban/orchestrator/internal/core"
	"github.com/junban-run/junban/orchestrator/internal/engine"
	"github.com/junban-run/junban/orchestrator/internal/store"
)

// rival is another process on the stage's store and clock. Its messages are kept, and never delivered.
type rival struct {
	*core.Core
	store.Store
	messages []engine.Message
}

func (s *stage) rival() *rival {
	r := &rival{Store: s.Store}
	r.Core = core.New(core.Options{Store: r, Bus: r, Now: s.Now, Pause: func(time.Duration) {}})
	return r
}

func (r *rival) Send(_ context.Context, messages []engine.Message) error {
	r.messages = append(r.messages, messages...)
	return nil
}

// startDay gives the new run, and the message for its first step.
func (r *rival) startDay(t *testing.T, workflow string) (id string, dispatch engine.Message) {
	run, _, err := r.Start(t.Context(), workflow, api.Start{Date: day1})
	if err != nil {
		t.Fatal(err)
	}
	return run.ID, r.messages[len(r.messages)-1]
}

func TestAJobWhoseSubmitWasLostAndMayNotBeRepeatedIsNotRetried(t *testing.T) {
	s := newStage(t, noon, files{"w": "tasks:\n  a: {<job>, on_lost: fail, retries: 2}"})
	dying := s.rival()
	id, dispatch := dying.startDay(t, "w")
	get(dying.Claim(t.Context(), dispatch, "dying"))
	s.pass(time.Hour)
	s.wantRun(id, "failed a=failed")
	s.wantText(s.run(id).Tasks["a"].Error, "may still be running")
	s.wantStarts()
}

func TestARunFindsANearerPastThatIsOnADefinitionWithoutOne(t *testing.T) {
	s := newStage(t, noon, files{"w": "depends_on_past: true\n" + single})
	s.fails["a@"+day1] = 1
	s.start("w", day1)
	waiting := s.start("w", "2026-01-03")
	s.pass(time.Hour)
	s.apply(files{"w": single})
	s.start("w", "2026-01-02")
	s.pass(time.Hour)
	s.wantRun(waiting, "success a=success")
}
