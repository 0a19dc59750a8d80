//go:build !unix

package shell

import (
	"context"
	"errors"
	"io"
	"os/exec"
)

func runGroup(context.Context, *exec.Cmd, io.Writer, io.Writer) error {
	return errors.New("shell tasks need Linux or macOS; on Windows, run Junban under WSL")
}
