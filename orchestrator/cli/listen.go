package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/junban-run/junban/internal/identity"
	"github.com/junban-run/junban/internal/loopback"
	"github.com/junban-run/junban/orchestrator/internal/api"
	"github.com/junban-run/junban/orchestrator/internal/console"
	"github.com/junban-run/junban/orchestrator/internal/core"
	"github.com/junban-run/junban/orchestrator/internal/embedded"
	"github.com/junban-run/junban/orchestrator/internal/engine"
	"github.com/junban-run/junban/orchestrator/internal/server"
	"github.com/junban-run/junban/orchestrator/internal/workflow"
)

// site is an embedded process behind its HTTP routes and console.
type site struct {
	*embedded.Process
	url      string
	listener net.Listener
	http     *http.Server
	closing  chan struct{}
}

// openSite takes the address and the data folder, and answers nothing before serve. publicURL may be empty.
func (a *app) openSite(address, publicURL string, options embedded.Options) (*site, error) {
	signIn, err := identity.FromEnvironment(os.Getenv, nil)
	if err != nil {
		return nil, usage(err)
	}
	if _, _, err := net.SplitHostPort(address); err != nil {
		return nil, usagef("--addr %q is not written HOST:PORT, such as %s", address, defaultAddress)
	}
	if err := signIn.CheckAddress(address); err != nil {
		return nil, usage(err)
	}
	listener, err := net.Listen("tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s is already in use: stop the program that listens there, or choose another --addr", address)
	} else if err != nil {
		return nil, err
	}
	s := &site{url: "http://" + listener.Addr().String(), listener: listener, closing: make(chan struct{})}
	if publicURL == "" && loopback.Is(listener.Addr().String()) {
		publicURL = s.url
	}
	if options.Config.URL = strings.TrimRight(publicURL, "/"); publicURL != "" {
		options.Config.CallbackURL = options.Config.URL + server.CallbackPath
	}
	options.Kinds = a.kinds
	options.Log = slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	if s.Process, err = embedded.Open(options); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	s.http = &http.Server{
		Handler: server.New(server.Options{
			Core: s.Core, SignIn: signIn, Console: console.New(s.Core), Arrival: s.Arrival, Closing: s.closing, Log: options.Log,
			Admit: s.admit,
		}),
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(options.Log.Handler(), slog.LevelWarn),
	}
	return s, nil
}

// admit refuses a stage's apply where none is served. The store would take it, as when a project first gets stages, and
// then refuse the files being served.
func (s *site) admit(ctx context.Context, applied *workflow.Project) ([]string, error) {
	held, err := core.Read(ctx, s.Core, (*engine.Tx).Stage)
	if err == nil && held.Name == "" && applied.Stage.Name != "" {
		err = api.Conflict("this server holds a project without stages, and yours was loaded for stage %q", applied.Stage.Name)
	}
	return nil, err
}

// serve picks up unfinished work and starts answering. The channel says why it stopped.
func (s *site) serve() <-chan error {
	outliveReader()
	s.Resume()
	stopped := make(chan error, 1)
	go func() { stopped <- s.http.Serve(s.listener) }()
	return stopped
}

// close gives requests half a second, since the process may need nine of the ten that a stop has.
func (s *site) close() error {
	close(s.closing)
	ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close()
	}
	// Shutdown has closed the listener, unless serve was never called.
	_ = s.listener.Close()
	return s.Close()
}

// outliveReader keeps a process at its work when the reader of its output goes away. Ignoring the signal instead
// would be inherited by scripts.
func outliveReader() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }
