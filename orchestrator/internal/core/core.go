// Package core carries out every operation in the same way: load, let the engine decide, commit, and only then send.
package core

import (
	"context"
	"crypto/rand"
	"log/slog"
	mathrand "math/rand/v2"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/junban-run/junban/orchestrator/internal/engine"
	"github.com/junban-run/junban/orchestrator/internal/step"
	"github.com/junban-run/junban/orchestrator/internal/store"
)

const cachedDefinitions = 2048

// Bus delivers messages and timers. Since they are only hints, a failure is logged and left to the tick.
type Bus interface {
	Send(ctx context.Context, messages []engine.Message) error
}

// Executor runs steps in the core's own process, which lets one commit end a task and claim the next.
type Executor interface {
	// Room is how many more steps it would take.
	Room() int
	// Run must not block.
	Run(steps []*step.Step)
}

// Batching says which operations that wait in one process share a commit.
type Batching int

// The ways to batch.
const (
	// ByRun batches what concerns one run, since other processes write too.
	ByRun Batching = iota
	// Together batches everything, for the only writer of a store.
	Together
	// Unbatched never makes one caller wait for another, which a simulation needs.
	Unbatched
)

// Options assemble a Core. Only Store and Bus are required.
type Options struct {
	Store    store.Store
	Bus      Bus
	Config   engine.Config
	Batching Batching
	// Executor needs Batching to be Together, and Config.Process.
	Executor Executor
	// Observe is told of each committed change of state. It must not block, or call the Core.
	Observe func([]engine.Change)
	Log     *slog.Logger

	// Now, Random and Pause default to the real ones. Random gives at least 26 lower-case letters and digits, and
	// Pause waits for a random time up to limit.
	Now    func() time.Time
	Random func() string
	Pause  func(limit time.Duration)
}

// Core is safe for concurrent use. Any number of them may share a store, unless one has an Executor.
type Core struct {
	options     Options
	definitions *lru.Cache[string, any]

	mu sync.Mutex
	// lanes holds, for each lane that is committing, the operations that wait for its next commit.
	lanes map[string][]*operation
}

// New starts nothing in the background.
func New(options Options) *Core {
	if options.Now == nil {
		options.Now = time.Now
	}
	if options.Random == nil {
		options.Random = func() string { return strings.ToLower(rand.Text()) }
	}
	if options.Pause == nil {
		options.Pause = func(limit time.Duration) { time.Sleep(mathrand.N(limit)) }
	}
	if options.Log == nil {
		options.Log = slog.New(slog.DiscardHandler)
	}
	definitions, _ := lru.New[string, any](cachedDefinitions)
	return &Core{options: options, definitions: definitions, lanes: map[string][]*operation{}}
}

// Now is the core's time.
func (c *Core) Now() time.Time { return c.options.Now() }

func (c *Core) begin(ctx context.Context) *engine.Tx {
	return engine.Begin(&c.options.Config, snapshot{ctx, c.options.Store}, c.definitions, c.options.Now(), c.options.Random())
}

// Read calls view with a transaction that is never committed. Refusals come back as the error.
func Read[T any](ctx context.Context, c *Core, view func(*engine.Tx) T) (result T, err error) {
	for rereads := 0; ; rereads++ {
		tx := c.begin(ctx)
		_, err = tx.Do(func() { result = view(tx) })
		if again, err := recheck(tx, err, rereads); !again {
			return result, err
		}
	}
}

// recheck says whether work that failed deserves another go, because others wrote while it read.
func recheck(tx *engine.Tx, cause error, rereads int) (again bool, _ error) {
	if cause == nil || isUnavailable(cause) || rereads == maxRereads {
		return false, cause
	}
	if _, err := tx.Do(func() { again = tx.Outdated() }); err != nil {
		return false, err
	}
	return again, cause
}

type callerKey struct{}

// WithCaller names who is acting, for the audit trail.
func WithCaller(ctx context.Context, who string) context.Context {
	return context.WithValue(ctx, callerKey{}, who)
}

func (c *Core) request(ctx context.Context) engine.Request {
	who, named := ctx.Value(callerKey{}).(string)
	if !named {
		who = "local"
	}
	return engine.Request{ID: c.options.Random(), Who: who, At: c.options.Now()}
}
