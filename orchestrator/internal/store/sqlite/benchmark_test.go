package sqlite

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/junban-run/junban/orchestrator/internal/store"
	"github.com/junban-run/junban/orchestrator/internal/store/storetest"
)

// BenchmarkHop alternates a hop's commit (rewrite the run, end an attempt, begin the next) with a bare synced
// commit of one row, and reports their ratio.
func BenchmarkHop(b *testing.B) {
	for _, history := range []int{0, 100_000} {
		b.Run(fmt.Sprint("history=", history), func(b *testing.B) {
			s, bare, body := open(b, b.TempDir()), bareInsert(b), strings.Repeat("x", 300)
			var old []store.Write
			for i := range history {
				if old = append(old, storetest.Put(fmt.Sprint("run/", i%5000), fmt.Sprint(i), body)); len(old) == 5000 {
					storetest.Commit(b, s, old...)
					old = nil
				}
			}
			live := storetest.Commit(b, s, storetest.Put("runs", "live", body), storetest.Put("run/live", "first", body))
			var hops, bares time.Duration
			for i := int64(1); b.Loop(); i++ {
				run, ended, next := store.Write{Record: live[0]}, store.Write{Record: live[1]}, storetest.Put("run/live", fmt.Sprint(i), body)
				run.Due, ended.Due, next.Due = i, 0, i
				start := time.Now()
				revisions, err := s.Commit(b.Context(), []store.Write{run, ended, next})
				if err != nil {
					b.Fatal(err)
				}
				middle := time.Now()
				if _, err := bare.Exec(body); err != nil {
					b.Fatal(err)
				}
				hops, bares = hops+middle.Sub(start), bares+time.Since(middle)
				live[0], live[1] = run.Stored(revisions[0]), next.Stored(revisions[2])
			}
			b.ReportMetric(float64(hops.Microseconds())/float64(b.N), "µs/hop")
			b.ReportMetric(float64(hops)/float64(bares), "x-bare")
		})
	}
}

func bareInsert(b *testing.B) *sql.Stmt {
	db, err := sql.Open("sqlite", filepath.Join(b.TempDir(), "bare.db")+"?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=fullfsync(ON)")
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { db.Close() })
	if _, err := db.Exec("CREATE TABLE bare (body)"); err != nil {
		b.Fatal(err)
	}
	insert, err := db.Prepare("INSERT INTO bare VALUES (?)")
	if err != nil {
		b.Fatal(err)
	}
	return insert
}
