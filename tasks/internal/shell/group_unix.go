//go:build unix

package shell

import (
	"context"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

const (
	// grace is the time between SIGTERM and SIGKILL.
	grace = 3 * time.Second
	// drainLimit bounds the wait for a process that left the group and still holds a pipe.
	drainLimit = 2 * time.Second
	// watch leads the process group. Its input ends when Junban does, however Junban dies, and it then kills the
	// group. A parent-death signal would reach only the script, and not its children.
	watch = `trap '' HUP INT TERM; echo; read -r _; kill -s KILL 0`
)

// runGroup runs a command in a process group of its own. When it returns, the whole group has been killed.
func runGroup(ctx context.Context, command *exec.Cmd, stdout, stderr io.Writer) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	group, err := newGroup()
	if err != nil {
		return err
	}
	defer group.close()
	if err := group.start(command, stdout, stderr); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- command.Wait() }()
	select {
	case err := <-exited:
		return err
	case <-ctx.Done():
	}
	group.signal(syscall.SIGTERM)
	finished := make(chan struct{})
	go func() {
		<-exited
		group.copying.Wait()
		close(finished)
	}()
	select {
	case <-finished:
	case <-time.After(grace):
		_ = command.Process.Kill() // The script itself may have left the group.
	}
	return context.Cause(ctx)
}

type group struct {
	leader  *exec.Cmd
	readers []*os.File
	copying sync.WaitGroup
}

func newGroup() (*group, error) {
	leader := exec.Command("/bin/sh", "-c", watch)
	leader.Env = []string{}
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := leader.StdinPipe(); err != nil { // leader holds the pipe open until Wait.
		return nil, err
	}
	ready, err := leader.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := leader.Start(); err != nil {
		return nil, err
	}
	started := &group{leader: leader}
	if _, err := ready.Read(make([]byte, 1)); err != nil {
		started.close()
		return nil, err
	}
	return started, nil
}

// start uses pipes of its own, so that Wait returns when the script ends and not when its last child does.
func (g *group) start(command *exec.Cmd, stdout, stderr io.Writer) error {
	out, err := g.pipeTo(stdout)
	if err != nil {
		return err
	}
	defer out.Close()
	complaints, err := g.pipeTo(stderr)
	if err != nil {
		return err
	}
	defer complaints.Close()
	command.Stdout, command.Stderr = out, complaints
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.leader.Process.Pid}
	return command.Start()
}

func (g *group) pipeTo(destination io.Writer) (*os.File, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	g.readers = append(g.readers, reader)
	g.copying.Go(func() {
		defer reader.Close()
		_, _ = io.Copy(destination, reader)
	})
	return writer, nil
}

// signal cannot reach a stranger: the group's ID is not reused until close has reaped the leader.
func (g *group) signal(signal syscall.Signal) { _ = syscall.Kill(-g.leader.Process.Pid, signal) }

func (g *group) close() {
	g.signal(syscall.SIGKILL)
	for _, reader := range g.readers {
		_ = reader.SetReadDeadline(time.Now().Add(drainLimit))
	}
	g.copying.Wait()
	_ = g.leader.Wait()
}
