package sqlite

import (
	"fmt"
	"os"
	"path/filepath"
)

// OpenExisting is Open for a reader, to whom a missing database is a mistake.
func OpenExisting(dir string) (*Store, error) {
	if _, err := os.Stat(filepath.Join(dir, databaseFile)); err != nil {
		return nil, fmt.Errorf("%s is not a data folder: %w", dir, err)
	}
	return Open(dir)
}
