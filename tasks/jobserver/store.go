package jobserver

import (
	"context"
	"sync"
	"time"
)

// Store keeps a record for each job, where every instance of the service sees it.
type Store interface {
	// Update gives change the record of id, or nil if there is none, and atomically stores what it returns. When
	// change returns nil, nothing is written. It may be called again after a conflict. A record is below 1 MB.
	Update(ctx context.Context, id string, change func(record []byte) []byte) error
}

// Memory returns a store for a single process. It forgets a job a day after its end, and every job at a restart.
func Memory() Store { return &memory{records: map[string]remembered{}} }

const memoryKeeps = 24 * time.Hour

type memory struct {
	mutex   sync.Mutex
	records map[string]remembered
}

type remembered struct {
	record []byte
	expiry *time.Timer
}

func (m *memory) Update(_ context.Context, id string, change func([]byte) []byte) error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	before, found := m.records[id]
	record := change(before.record)
	if record == nil {
		return nil
	}
	if found {
		before.expiry.Stop()
	}
	m.records[id] = remembered{record, time.AfterFunc(memoryKeeps, func() {
		m.mutex.Lock()
		defer m.mutex.Unlock()
		delete(m.records, id)
	})}
	return nil
}
