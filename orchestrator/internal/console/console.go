// Package console serves the pages that operators use.
package console

import (
	"net/http"

	"github.com/junban-run/junban/orchestrator/internal/core"
)

// New serves the console at the root of a site. Signing in, and refusing other sites' requests, are left to the caller.
func New(*core.Core) http.Handler { return http.NewServeMux() }
