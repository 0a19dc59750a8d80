package core_test

import (
	"testing"
	"time"

	"github.com/junban-run/junban/orchestrator/internal/api"
)

const parentRun, childRun = "parent." + day1, "child." + day1

// awaitingChild starts a parent whose task waits, for at most six hours, for a child that does not exist yet.
func awaitingChild(t *testing.T) *stage {
	s := newStage(t, noon, files{
		"parent": "tasks:\n  await: {workflow: {name: child, start: false}, timeout: 6h}\n  next: {<call>, needs: await}",
		"child":  "tasks:\n  a: {<job>}",
	})
	s.start("parent", day1)
	s.pass(time.Hour)
	s.wantRun(parentRun, "running await=waiting next=pending")
	s.want("the child's runs", s.runs("child"))
	return s
}

func TestWithoutStartATaskWaitsForTheChildOfItsDateToAppear(t *testing.T) {
	s := awaitingChild(t)
	s.start("child", "2026-01-02")
	s.pass(time.Hour)
	s.wantRun(parentRun, "running await=waiting next=pending")
	s.takes["a"] = time.Hour
	s.start("child", day1)
	s.pass(30 * time.Minute)
	s.wantRun(parentRun, "running await=waiting next=pending")
	s.pass(time.Hour)
	s.wantRun(parentRun, "success await=success next=success")
	s.wantText(string(s.run(parentRun).Tasks["await"].Output), `{"run":"`+childRun+`"}`)
	s.wantStarts("a@2026-01-02", "a@"+day1, "next@"+day1)
}

func TestWithoutStartAFailedChildFailsTheTaskAndIsNotRetriedWithIt(t *testing.T) {
	s := awaitingChild(t)
	s.fails["a"] = 1
	s.start("child", day1)
	s.pass(time.Hour)
	s.wantRun(parentRun, "failed await=failed next=upstream_failed")
	s.wantText(s.run(parentRun).Tasks["await"].Error, "run "+childRun+" ended as failed")
	s.wantText(s.run(parentRun).Tasks["await"].Error, "a: it broke")
	get(s.Retry(t.Context(), parentRun, api.Retry{}))
	s.pass(time.Hour)
	s.wantRun(parentRun, "failed await=failed next=upstream_failed")
	s.wantStarts("a@" + day1)

	for _, id := range []string{childRun, parentRun} {
		get(s.Retry(t.Context(), id, api.Retry{}))
	}
	s.pass(time.Hour)
	s.wantRun(parentRun, "success await=success next=success")
}

func TestWithoutStartATaskTimesOutIfNoChildComes(t *testing.T) {
	s := awaitingChild(t)
	s.pass(5*time.Hour - time.Second)
	s.wantRun(parentRun, "running await=waiting next=pending")
	s.pass(time.Second)
	s.wantRun(parentRun, "failed await=failed next=upstream_failed")
	s.wantText(s.run(parentRun).Tasks["await"].Error, "timed out")
	s.want("the child's runs", s.runs("child"))
}

func TestWithoutStartAStoppedTaskLeavesTheChildAlone(t *testing.T) {
	for name, c := range map[string]struct {
		stop func(*stage)
		want string
	}{
		"cancel":  {func(s *stage) { get(s.Cancel(s.t.Context(), parentRun)) }, "cancelled await=cancelled next=cancelled"},
		"timeout": {func(s *stage) { s.pass(4 * time.Hour) }, "failed await=failed next=upstream_failed"},
	} {
		t.Run(name, func(t *testing.T) {
			s := awaitingChild(t)
			s.takes["a"] = 8 * time.Hour
			s.start("child", day1)
			s.pass(time.Hour)
			c.stop(s)
			s.pass(time.Minute)
			s.wantRun(parentRun, c.want)
			s.wantRun(childRun, "running a=waiting")
			s.pass(8 * time.Hour)
			s.wantRun(childRun, "success a=success")
			s.wantRun(parentRun, c.want)
		})
	}
}
