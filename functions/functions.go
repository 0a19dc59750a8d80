// Package functions serves Junban's three Functions Framework targets: orchestrator, runner and admin. The file
// settings.json lists the variables and the routes of each.
package functions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/GoogleCloudPlatform/functions-framework-go/funcframework"
	"github.com/GoogleCloudPlatform/functions-framework-go/functions"

	"github.com/junban-run/junban/orchestrator"
	"github.com/junban-run/junban/tasks"
)

// lastAnswers is the time left for finished requests' answers to be written, since the framework cannot drain.
const lastAnswers = 100 * time.Millisecond

// Serve serves FUNCTION_TARGET on PORT until ctx ends, and then records what it knows within 10 seconds. The
// framework keeps the port, so the program should then exit.
func Serve(ctx context.Context, kinds ...tasks.Kind) error {
	target, port := os.Getenv("FUNCTION_TARGET"), cmp.Or(os.Getenv("PORT"), "8080")
	function, err := orchestrator.Open(ctx, target, kinds...)
	if err != nil {
		return err
	}
	functions.HTTP(target, function.ServeHTTP)
	failed := make(chan error, 1)
	go func() { failed <- funcframework.StartHostPort(function.Host(), port) }()
	select {
	case err := <-failed:
		return errors.Join(fmt.Errorf("serve on PORT %s: %w", port, err), function.Close())
	case <-ctx.Done():
		defer time.Sleep(lastAnswers)
		return function.Close()
	}
}
