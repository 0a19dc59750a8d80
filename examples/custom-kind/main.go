// Junban with one more kind of task.
package main

import (
	"github.com/junban-run/junban/examples/custom-kind/localfile"
	"github.com/junban-run/junban/orchestrator/cli"
	"github.com/junban-run/junban/tasks/builtin"
)

func main() {
	cli.Main(append(builtin.Kinds(), localfile.Kind())...)
}
