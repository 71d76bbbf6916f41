package opencode

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"teams/internal/agent"
	"teams/internal/logging"
	"teams/internal/permission"
	"teams/internal/shell"
)

// OpenCode requests no permission for a command line without a command, such as "> file".
// So its SHELL is a wrapper that sends each line with a redirection to the adapter, which
// responds with shellAllowed or the reason for a denial.
const (
	shellSocket  = "shell"
	shellAllowed = "allowed"
	// shellWrapperFormat takes the real shell, the hook's command line and shellAllowed.
	shellWrapperFormat = `#!/bin/sh
unset OPENCODE_SERVER_PASSWORD
export SHELL=%s
case "$1 $2" in "-c "*">"*)
	decision=$(printf '%%s\0' "$2" | %s)
	[ "$decision" = %s ] || { echo "Denied: $decision" >&2; exit 126; }
esac
exec "$SHELL" "$@"
`
)

// writeShellWrapper returns the path of the wrapper, whose name is that of the shell that it runs.
func writeShellWrapper(config agent.RunConfig) (string, error) {
	shellPath := agent.Getenv(config.Env, "SHELL")
	if !slices.Contains([]string{"bash", "zsh", "sh", "dash", "ksh"}, filepath.Base(shellPath)) {
		shellPath = "/bin/sh"
		if bashPath, err := exec.LookPath("bash"); err == nil {
			shellPath = bashPath
		}
	}
	hookCommand := shell.Join([]string{config.MCPCommand[0], "hook", "wait", filepath.Join(config.RuntimeDir, shellSocket)})
	path := filepath.Join(config.RuntimeDir, filepath.Base(shellPath))
	if err := os.WriteFile(path, fmt.Appendf(nil, shellWrapperFormat, shell.Quote(shellPath), hookCommand, shellAllowed), 0o700); err != nil {
		return "", err
	}
	if err := unix.Access(path, unix.X_OK); err != nil {
		return "", fmt.Errorf("cannot execute %s (%w); set TMPDIR to a directory that is not mounted noexec", path, err)
	}
	return path, nil
}

// serveShellWrapper answers the wrapper until ctx is cancelled.
func (session *session) serveShellWrapper(ctx context.Context, runtimeDirectory string) error {
	listener, err := net.Listen("unix", filepath.Join(runtimeDirectory, shellSocket))
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { logging.DebugOnError(listener.Close(), "close opencode shell listener") })
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				if !errors.Is(err, net.ErrClosed) {
					session.fatalErrors.Report(err)
				}
				return
			}
			go func() {
				defer connection.Close()
				logging.DebugOnError(session.authorizeCommandLine(ctx, connection), "authorize opencode command line")
			}()
		}
	}()
	return nil
}

func (session *session) authorizeCommandLine(ctx context.Context, connection net.Conn) error {
	reader := bufio.NewReader(connection)
	request, err := reader.ReadString(0)
	if err != nil {
		return err
	}
	_, commandLine, _ := strings.Cut(strings.TrimSuffix(request, "\x00"), "\n") // the first line is the hook's handshake
	decision := shellAllowed
	if !slices.ContainsFunc(shell.ParseScript(commandLine).Commands, causesPermissionRequest) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		go func() { // an interrupt kills the wrapper, which closes the connection
			defer cancel()
			_, err := reader.ReadByte()
			logging.DebugOnError(err, "wait for opencode shell exit")
		}()
		session.mutex.Lock()
		mode := session.mode
		session.mutex.Unlock()
		response, err := session.authorizer.Authorize(ctx, mode, permission.NewShellCall(permissionShell, commandLine))
		if err != nil {
			return err
		}
		if !response.Allow {
			decision = "this command was not run. " + response.Comment
		}
	}
	_, err = connection.Write([]byte(decision))
	return err
}

func causesPermissionRequest(command shell.Command) bool {
	return !slices.Contains([]string{"cd", "chdir", "pushd", "popd", "set-location", "push-location"}, command.Words[0].Value)
}
