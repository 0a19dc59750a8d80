package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/junban-run/junban/tasks/jobserver"
)

type order struct {
	Store, Product  string
	Quantity, Price int64
}

type aggregation struct {
	By      string
	Orders  []order
	Seconds float64
}

// breakdown is revenue by store or by product.
type breakdown struct {
	By      string           `json:"by"`
	Revenue map[string]int64 `json:"revenue"`
}

// aggregate is the long job. The data is small, so it paces itself to take the time asked for.
func aggregate(ctx context.Context, input aggregation) (breakdown, error) {
	result := breakdown{By: input.By, Revenue: map[string]int64{}}
	if input.By != "store" && input.By != "product" {
		return result, fmt.Errorf("by must be store or product, not %q", input.By)
	}
	if len(input.Orders) == 0 {
		return result, errors.New("there are no orders for this day")
	}
	pause := time.Duration(input.Seconds*float64(time.Second)) / time.Duration(len(input.Orders))
	for i, order := range input.Orders {
		select {
		case <-ctx.Done():
			return result, ctx.Err()
		case <-time.After(pause):
		}
		name := order.Store
		if input.By == "product" {
			name = order.Product
		}
		result.Revenue[name] += order.Quantity * order.Price
		jobserver.Progress(ctx, float64(i+1)/float64(len(input.Orders)))
	}
	return result, nil
}
