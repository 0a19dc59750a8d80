package shell

import (
	"bytes"
	"errors"

	"github.com/junban-run/junban/internal/jsonvalue"
)

const (
	// maxLine is well past the limit of an output.
	maxLine = 4 << 20
	// maxComplaint fits within what the runner keeps of an error.
	maxComplaint = 3 << 10
)

// lastLine keeps the last line written to it that is not blank, up to maxLine.
type lastLine struct{ finished, current []byte }

func (l *lastLine) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		l.current = append(l.current, piece[:min(len(piece), maxLine-len(l.current))]...)
		if piece[len(piece)-1] == '\n' {
			l.endLine()
		}
	}
	return len(data), nil
}

func (l *lastLine) endLine() {
	if len(bytes.TrimSpace(l.current)) > 0 {
		l.finished, l.current = l.current, l.finished
	}
	l.current = l.current[:0]
}

// value is the line as JSON, or nil if it is not JSON. A line too long to keep that starts like JSON gives its
// start, so that the output is marked as truncated and not taken for null. One nested too deeply gives its text.
func (l *lastLine) value() any {
	l.endLine()
	if len(l.finished) == maxLine && bytes.ContainsAny(bytes.TrimSpace(l.finished)[:1], `{["`) {
		return string(l.finished)
	}
	value, err := jsonvalue.Decode(l.finished)
	if errors.Is(err, jsonvalue.ErrTooDeep) {
		return string(bytes.TrimSpace(l.finished))
	}
	return value
}

// shortText keeps standard error for the attempt's error. It is shown whole or not at all, since a secret that
// has been cut can no longer be masked.
type shortText struct{ text []byte }

func (s *shortText) Write(data []byte) (int, error) {
	if len(s.text) <= maxComplaint {
		s.text = append(s.text, data...)
	}
	return len(data), nil
}

func (s *shortText) suffix() string {
	if len(s.text) > maxComplaint {
		return "; the log has its messages"
	}
	if text := bytes.TrimSpace(s.text); len(text) > 0 {
		return ": " + string(text)
	}
	return ""
}
