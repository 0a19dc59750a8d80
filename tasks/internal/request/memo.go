package request

import (
	"context"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"
)

const loadTimeout = 30 * time.Second

// memo remembers what loaded without an error. A fan-out that asks for one key at once loads it once.
type memo[V any] struct {
	values  *lru.Cache[string, V]
	loading singleflight.Group
}

func newMemo[V any]() *memo[V] {
	values, _ := lru.New[string, V](1024) // Only a size below 1 is an error.
	return &memo[V]{values: values}
}

func (m *memo[V]) get(ctx context.Context, key string, load func(context.Context) (V, error)) (V, error) {
	value, ok := m.values.Get(key)
	if ok {
		return value, nil
	}
	loaded := m.loading.DoChan(key, func() (any, error) {
		// One caller's cancellation must not fail the others.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), loadTimeout)
		defer cancel()
		value, err := load(ctx)
		if err == nil {
			m.values.Add(key, value)
		}
		return value, err
	})
	select {
	case result := <-loaded:
		value, _ = result.Val.(V)
		return value, result.Err
	case <-ctx.Done():
		return value, context.Cause(ctx)
	}
}
