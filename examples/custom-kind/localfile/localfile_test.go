package localfile

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/junban-run/junban/tasks"
)

func TestItWaitsForEnoughBytes(t *testing.T) {
	attempt := &tasks.Attempt{Dir: t.TempDir(), Log: io.Discard}
	sensor := &spec{Path: "orders.csv", MinBytes: 3}
	if result, err := sensor.Start(t.Context(), attempt); err != nil || result.State != tasks.Running {
		t.Fatalf("with no file: %+v, %v", result, err)
	}
	for content, want := range map[string]tasks.State{"ab": tasks.Running, "abc": tasks.Succeeded} {
		if err := os.WriteFile(filepath.Join(attempt.Dir, "orders.csv"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if result, err := sensor.Poll(t.Context(), attempt); err != nil || result.State != want {
			t.Errorf("with %q: %+v, %v", content, result, err)
		}
	}
}
