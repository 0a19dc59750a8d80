// The service behind the quickstart workflow.
//
//	service [--addr 127.0.0.1:8731] [-- COMMAND...]
//
// Given a command, it runs it once it is listening, and exits with the command's status.
package main

import (
	"errors"
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/junban-run/junban/tasks/jobserver"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("quickstart service: ")
	address := flag.String("addr", "127.0.0.1:8731", "the address to listen on")
	flag.Parse()
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	server := &http.Server{Handler: routes(), ReadHeaderTimeout: 10 * time.Second}
	if flag.NArg() == 0 {
		log.Printf("listening on http://%s", listener.Addr())
		log.Fatal(server.Serve(listener))
	}
	go func() { log.Fatal(server.Serve(listener)) }()
	os.Exit(run(flag.Args()))
}

func routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/aggregate", jobserver.Handler(jobserver.Memory(), aggregate))
	mux.HandleFunc("POST /summarize", serveSummary)
	return mux
}

// run outlives the command, so that a command that is stopping can still cancel its jobs.
func run(arguments []string) int {
	command := exec.Command(arguments[0], arguments[1:]...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if err := command.Start(); err != nil {
		log.Print(err)
		return 127
	}
	go func() {
		for received := range signals {
			if received != os.Interrupt { // The terminal sends Ctrl-C to the command too.
				_ = command.Process.Signal(received)
			}
		}
	}()
	if exit, failed := errors.AsType[*exec.ExitError](command.Wait()); failed {
		return max(exit.ExitCode(), 1)
	}
	return 0
}
