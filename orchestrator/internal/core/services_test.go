package core_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/junban-run/junban/orchestrator/internal/runner"
	"github.com/junban-run/junban/orchestrator/internal/step"
	"github.com/junban-run/junban/orchestrator/internal/store"
	"github.com/junban-run/junban/orchestrator/internal/virtual"
	"github.com/junban-run/junban/tasks/builtin"
)

const serviceKey = "k3y/0f+the=service"

// withService starts a run of one real job task, on the virtual clock. It gives the requests that the service saw.
func withService(t *testing.T, keys string, answer http.HandlerFunc) (s *stage, id string, requests *[]string) {
	requests = new([]string)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		*requests = append(*requests, r.Method+" "+r.URL.Query().Get("key"))
		answer(w, r)
	}))
	t.Cleanup(service.Close)
	steps := runner.New(runner.Options{
		Kinds: builtin.Kinds(), Transport: service.Client().Transport,
		Secrets: func(context.Context, string, string) (string, error) { return serviceKey, nil },
	})
	s = &stage{t: t, World: virtual.New(virtual.Options{
		Start: get(time.Parse(time.RFC3339, noon)),
		Do: func(next *step.Step) (step.Report, time.Duration) {
			return steps.Do(t.Context(), next), 10 * time.Millisecond
		},
	})}
	s.apply(files{"w": "tasks:\n  a: {job: {url: '" + service.URL + "', query: {key: '${{ secrets.key }}'}}, " + keys + "}"})
	return s, s.start("w", day1), requests
}

func neverEnds(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Location", "/job?"+r.URL.RawQuery)
	_, _ = io.WriteString(w, `{"state": "running"}`)
}

func TestACancelThatKeepsFailingBacksOffAndIsNamed(t *testing.T) {
	s, id, requests := withService(t, "retries: 1", func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodDelete {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		neverEnds(w, r)
	})
	s.pass(time.Minute)
	get(s.Cancel(t.Context(), id))
	s.pass(20 * time.Second)
	if cancels := strings.Count(strings.Join(*requests, " "), "DELETE"); cancels < 2 || cancels > 20 {
		t.Fatalf("%d cancels were sent in 20 seconds", cancels)
	}
	s.pass(time.Hour)
	s.wantText(s.run(id).Tasks["a"].Error, "may still be running; the last error was: the cancel failed")
}

func TestNoRetryOverlapsAJobThatCannotBeFollowed(t *testing.T) {
	for keys, status := range map[string]int{"retries: 2, on_lost: fail": http.StatusGatewayTimeout, "retries: 2": http.StatusAccepted} {
		s, id, requests := withService(t, keys, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
		s.pass(time.Hour)
		s.wantRun(id, "failed a=failed")
		s.wantText(s.run(id).Tasks["a"].Error, "may still be running")
		s.want("requests with "+keys, *requests, "POST "+serviceKey)
	}
}

func TestARefusedSubmitIsRetriedWhateverOnLostSays(t *testing.T) {
	s, _, requests := withService(t, "retries: 1, on_lost: fail", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadRequest) })
	s.pass(time.Hour)
	s.want("requests", *requests, "POST "+serviceKey, "POST "+serviceKey)
}

func TestASecretInAStatusURLIsUsedAndNeverStored(t *testing.T) {
	s, _, requests := withService(t, "poll: 40s", neverEnds)
	s.pass(time.Minute)
	s.want("requests", *requests, "POST "+serviceKey, "GET "+serviceKey)
	for _, record := range get(s.Store.Scan(t.Context(), store.Key{}, 100)) {
		if strings.Contains(string(record.Body), "k3y") {
			t.Errorf("%s holds the secret", record.Key)
		}
	}
}
