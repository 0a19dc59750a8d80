// Junban runs data pipelines, on one machine or on Google Cloud.
package main

import (
	"github.com/junban-run/junban/orchestrator/cli"
	"github.com/junban-run/junban/tasks/builtin"
)

func main() { cli.Main(builtin.Kinds()...) }
