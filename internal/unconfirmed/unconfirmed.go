// Package unconfirmed lets a kind tell the runner that a start which failed may have left a job running. No retry
// follows such an attempt, since the two would overlap.
package unconfirmed

import "errors"

type marked struct{ error }

func (m marked) Unwrap() error { return m.error }

// Mark keeps the error's text.
func Mark(err error) error { return marked{err} }

// Is reports whether err, or an error that it wraps, came from [Mark].
func Is(err error) bool { return errors.As(err, new(marked)) }
