package store

import (
	"context"
	"fmt"
)

// CheckPage is the validation that every driver applies before List, Due and Scan.
func CheckPage(ctx context.Context, limit int) error {
	if limit <= 0 {
		return fmt.Errorf("a page's limit must be positive, not %d", limit)
	}
	return ctx.Err()
}

// Stored is what Get returns once the write has been committed at a revision.
func (w Write) Stored(revision Revision) Record {
	if w.Delete {
		return Record{Key: w.Key}
	}
	record := w.Record
	record.Revision = revision
	if record.Due == 0 {
		record.Lane = 0
	}
	if len(record.Body) == 0 {
		record.Body = nil
	}
	return record
}
