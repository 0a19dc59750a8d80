package kindtest

import (
	"path/filepath"
	"testing"

	"github.com/junban-run/junban/orchestrator/internal/project"
	"github.com/junban-run/junban/tasks/builtin"
)

const examples = "../../../examples"

func TestExamplesAreValidInEveryStage(t *testing.T) {
	for name, stages := range map[string]int{"analytics": 1, "retail": 4, "ad-reports": 1, "data-quality": 1} {
		if loaded, err := project.LoadAll(filepath.Join(examples, name), builtin.Kinds()); err != nil || len(loaded) != stages {
			t.Errorf("%s has %d stages, want %d:\n%v", name, len(loaded), stages, err)
		}
	}
}
