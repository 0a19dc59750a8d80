// Package localfile is a kind that waits for a file on this machine.
package localfile

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/junban-run/junban/tasks"
)

// Kind describes local_file.
func Kind() tasks.Kind {
	return tasks.Kind{
		Name:  "local_file",
		Doc:   "Waits until a file on this machine exists and is large enough.",
		New:   func() tasks.Spec { return &spec{MinBytes: 1} },
		Local: true,
	}
}

type spec struct {
	Path     string `json:"path" junban:"required" doc:"The file. A relative path starts at the project folder."`
	MinBytes int64  `json:"min_bytes" doc:"The least size. The default is 1."`
}

// Check runs in junban validate, and again before the task starts.
func (s *spec) Check() error {
	if s.MinBytes < 0 {
		return errors.New("min_bytes: cannot be negative")
	}
	return nil
}

// Start has nothing to submit, so it takes the first look.
func (s *spec) Start(ctx context.Context, attempt *tasks.Attempt) (tasks.Result, error) {
	return s.Poll(ctx, attempt)
}

// Poll looks once and returns. Junban calls it again later.
func (s *spec) Poll(_ context.Context, attempt *tasks.Attempt) (tasks.Result, error) {
	path := s.Path
	if !filepath.IsAbs(path) {
		path = filepath.Join(attempt.Dir, path)
	}
	file, err := os.Stat(path)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return tasks.Result{}, err
	case err != nil || file.Size() < s.MinBytes:
		attempt.Logf("still waiting for %s", path)
		return tasks.Result{State: tasks.Running}, nil
	case file.IsDir():
		return tasks.Result{State: tasks.Failed, Error: path + " is a folder"}, nil
	}
	return tasks.Result{State: tasks.Succeeded, Output: map[string]any{"path": path, "bytes": file.Size()}}, nil
}
