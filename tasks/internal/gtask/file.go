package gtask

import (
	"errors"
	"fmt"

	"github.com/junban-run/junban/tasks"
)

// ExpandFile replaces the setting `file` with `sql`, the text of that file in the project.
func ExpandFile(settings map[string]any, source tasks.Source) error {
	path, ok := settings["file"].(string)
	if !ok {
		return nil
	}
	if settings["sql"] != nil {
		return errors.New("give `sql` or `file`, not both")
	}
	path, err := source.Fill(path)
	if err != nil {
		return fmt.Errorf("file: %w", err)
	}
	text, err := source.ReadFile(path)
	if err != nil {
		return fmt.Errorf("file: %w", err)
	}
	delete(settings, "file")
	settings["sql"] = text
	return nil
}
