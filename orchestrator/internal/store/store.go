// Package store is the narrow interface to Junban's records. Bodies are opaque; storetest defines the behaviour.
package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// The sizes that every driver refuses to pass.
const (
	MaxKeySize    = 1024
	MaxBodySize   = 1_000_000
	MaxCommitSize = 4_000_000
)

var (
	// ErrConflict means that a precondition failed and nothing was written.
	ErrConflict = errors.New("a record changed since it was read")
	// ErrInvalid means that a commit was malformed or past a size limit, and nothing was written.
	ErrInvalid = errors.New("the store refuses the commit")
)

// Key names a record. Both parts are non-empty UTF-8 without control characters.
type Key struct {
	Group string `json:"group"`
	ID    string `json:"id"`
}

func (k Key) String() string { return k.Group + "/" + k.ID }

// Revision changes with every write of a record, and is never reused for its key. Zero means no record.
type Revision int64

// Lane separates due records, so that one lane's backlog cannot hide another's.
type Lane uint8

// The lanes, in the order that the tick serves them.
const (
	Schedules Lane = iota
	Work
)

// Record is one stored value.
type Record struct {
	Key      Key
	Revision Revision
	// Due is when the record needs attention, in Unix milliseconds. Zero means never, and Lane is then not kept.
	Due  int64
	Lane Lane
	Body []byte
}

// Write puts or deletes a record, provided that its Revision is still the stored one.
type Write struct {
	Record
	Delete bool
}

// Range selects records of one group by ID, compared as bytes.
type Range struct {
	Group string
	// After and Before are exclusive bounds. Empty means unbounded.
	After, Before string
	Descending    bool
	// Limit must be positive.
	Limit int
}

// DueRange selects the records of a lane that are due at or before Until, earliest first.
type DueRange struct {
	Lane  Lane
	Until int64
	// After is the last record of the previous page, or nil.
	After *Record
	// Limit must be positive.
	Limit int
}

// Store is safe for concurrent use. Reads see every commit that has returned.
type Store interface {
	// Get returns one record per key, in order. A missing record has only its Key.
	Get(ctx context.Context, keys ...Key) ([]Record, error)
	List(ctx context.Context, r Range) ([]Record, error)
	Due(ctx context.Context, r DueRange) ([]Record, error)
	// Commit applies all writes or none, durably, and returns each write's new revision (zero for a delete).
	// After an error other than ErrConflict or ErrInvalid, the commit may still have landed.
	Commit(ctx context.Context, writes []Write) ([]Revision, error)
	Scanner
	Close() error
}

// Scanner is the part of a Store that an export needs.
type Scanner interface {
	// Scan pages through all records in an order of the driver's own, starting after the given key, or at the
	// beginning for the zero Key.
	Scan(ctx context.Context, after Key, limit int) ([]Record, error)
}

// Check is the validation that every driver applies before it commits.
func Check(writes []Write) error {
	seen := make(map[Key]bool, len(writes))
	total := 0
	for _, write := range writes {
		total += write.Size()
		switch {
		case !write.Key.Valid():
			return fmt.Errorf("%w: %q is not a valid key", ErrInvalid, write.Key)
		case seen[write.Key]:
			return fmt.Errorf("%w: %s is written twice", ErrInvalid, write.Key)
		case len(write.Body) > MaxBodySize:
			return fmt.Errorf("%w: %s is larger than the limit of %d bytes", ErrInvalid, write.Key, MaxBodySize)
		case total > MaxCommitSize:
			return fmt.Errorf("%w: it is larger than the limit of %d bytes", ErrInvalid, MaxCommitSize)
		}
		seen[write.Key] = true
	}
	return nil
}

// Size is what a record counts towards MaxCommitSize, with an allowance for its index entries.
func (r Record) Size() int { return len(r.Body) + 3*(len(r.Key.Group)+len(r.Key.ID)) + 512 }

// Valid reports whether a record could have this key. Get finds nothing under any other.
func (k Key) Valid() bool {
	valid := func(part string) bool {
		return part != "" && utf8.ValidString(part) && !strings.ContainsFunc(part, func(r rune) bool { return r < ' ' })
	}
	return valid(k.Group) && valid(k.ID) && len(k.Group)+len(k.ID) <= MaxKeySize
}
