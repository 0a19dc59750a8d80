package expr

import (
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/junban-run/junban/internal/jsonvalue"
)

func TestTheManualsExamples(t *testing.T) {
	page, err := os.ReadFile("../../docs/expressions.md")
	rows := regexp.MustCompile("(?m)^\\| `([^`]+)` \\| `([^`]+)` \\|$").FindAllStringSubmatch(string(page), -1)
	if err != nil || len(rows) == 0 {
		t.Fatal("no examples", err)
	}
	slot := time.Date(2026, 2, 1, 3, 0, 0, 0, time.FixedZone("JST", 9*3600))
	scope := Scope{"date": "2026-01-31", "vars": map[string]any{}, "run": map[string]any{"time": slot}}
	names := Names{"date": {Type: String}, "vars": Declare(scope["vars"]), "run": {Type: Object, Fields: Names{"time": {Type: Timestamp}}}}
	for _, row := range rows {
		if _, err := Check(row[1], names); err != nil {
			t.Errorf("%s: %v", row[1], err)
		}
		value, err := Eval(row[1], scope)
		if got, _ := jsonvalue.Encode(value); err != nil || string(got) != row[2] {
			t.Errorf("%s = %s, %v; the manual says %s", row[1], got, err, row[2])
		}
	}
}
