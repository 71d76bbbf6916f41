package runtime

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"teams/internal/logging"
)

const (
	// ProtocolVersion changes with every change to the frames, the methods or their arguments.
	ProtocolVersion = "1"
	// RemoteCommand is the first argument of the program that Connect starts on the host.
	RemoteCommand = "remote"

	// ReadyLine is that program's first line.
	ReadyLine = readyPrefix + ProtocolVersion
	// NoSessionLine replaces it if there is no session to attach to.
	NoSessionLine = linePrefix + "no-session"

	linePrefix     = "teams-remote:"
	readyPrefix    = linePrefix + "ready "
	platformPrefix = linePrefix + "platform "
	uploadLine     = linePrefix + "upload"

	handshakeTimeout = 30 * time.Second
	uploadTimeout    = 10 * time.Minute
	// maxSkippedLines bounds the output of the host's shell start-up files.
	maxSkippedLines = 1000
)

// ErrNoSession is the result of attaching to a session whose process has exited.
var ErrNoSession = errors.New("its process on the host has exited")

// bootstrapScript prints the platform, and reads "SIZE NAME". NAME is a program if SIZE is 0, and
// otherwise the hash of an executable, which it requests unless it is cached. It is one line with
// no single quote, backslash or exclamation mark, so that any login shell passes it on unchanged.
const bootstrapScript = `root=${` + RootDirVar + `:-${XDG_STATE_HOME:-$HOME/.local/state}/teams-remote}; ` +
	`(umask 077; mkdir -p "$root/bin") || exit; export ` + RootDirVar + `="$root"; ` +
	`echo; echo "` + platformPrefix + `$(uname -sm)"; read -r size name || exit; ` +
	`if [ "$size" = 0 ]; then PATH=$PATH:$HOME/.local/bin:$HOME/go/bin:/opt/homebrew/bin; exec "$name" "$@"; fi; ` +
	`file=$root/bin/$name/teams; ` +
	`[ -x "$file" ] || { mkdir -p "$root/bin/$name" && echo "` + uploadLine + `" && head -c "$size" >"$file.$$" && ` +
	`[ $(wc -c <"$file.$$") -eq "$size" ] && chmod 700 "$file.$$" && mv -f "$file.$$" "$file" || { rm -f "$file.$$"; exit 1; }; }; ` +
	`exec "$file" "$@"`

// Connect runs `teams remote ARGS` on a host that has been started, and returns its stdio.
// cacheDir is Spec.SharedDir. The error names the cause and, after the last semicolon, the fix.
func Connect(ctx context.Context, host Runtime, cacheDir string, args ...string) (*Transport, error) {
	argv, release, err := host.BuildCommand(ctx, append([]string{"sh", "-c", bootstrapScript, "sh", RemoteCommand}, args...))
	if err != nil {
		return nil, err
	}
	defer release()
	transport, err := startTransport(ctx, argv)
	if err != nil {
		return nil, err
	}
	stopCancellation := context.AfterFunc(ctx, func() {
		transport.kill()
		logging.DebugOnError(errors.Join(transport.stdin.Close(), transport.stdout.Close()), "interrupt handshake")
	})
	err = transport.runHandshake(ctx, cacheDir)
	if stopCancellation() && err == nil {
		transport.setDeadline(time.Time{})
		return transport, nil
	}
	logging.DebugOnError(transport.Close(), "close transport")
	if ctx.Err() != nil || errors.Is(err, ErrNoSession) || errors.Is(err, errProtocolMismatch) {
		return nil, cmp.Or(ctx.Err(), err)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = errors.New("timed out waiting for a response")
	}
	cause := cmp.Or(transport.ReadErrorText(), err.Error())
	if transport.Platform != "" {
		return nil, fmt.Errorf("cannot run teams on this %s host: %s; put teams on its PATH, set %s to a build for it, or set %s there "+
			"to a directory that allows programs", transport.Platform, cause, executableVar, RootDirVar)
	}
	return nil, fmt.Errorf("cannot connect: %s; %s", cause, host.SuggestFix(cause))
}

var errProtocolMismatch = errors.New("install the same version of teams on both hosts")

func (t *Transport) runHandshake(ctx context.Context, cacheDir string) error {
	t.setDeadline(time.Now().Add(handshakeTimeout))
	line, err := t.readProtocolLine()
	if err != nil {
		return err
	}
	t.Platform = parsePlatform(strings.TrimPrefix(line, platformPrefix))
	line, err = t.provideExecutable(ctx, cacheDir)
	switch {
	case err != nil || line == ReadyLine:
		return err
	case line == NoSessionLine:
		return ErrNoSession
	}
	return fmt.Errorf("its teams uses protocol version %.20q, and this one %q; %w",
		strings.TrimPrefix(line, readyPrefix), ProtocolVersion, errProtocolMismatch)
}

// provideExecutable answers bootstrapScript, and returns the first line of the program that it runs.
func (t *Transport) provideExecutable(ctx context.Context, cacheDir string) (string, error) {
	localPath, remoteProgram, err := selectExecutable(t.Platform)
	if err != nil {
		return "", err
	}
	if localPath == "" {
		return t.exchangeLines("0 " + remoteProgram)
	}
	file, err := os.Open(localPath)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	hash, err := hashExecutable(ctx, file, info, cacheDir)
	if err != nil {
		return "", err
	}
	line, err := t.exchangeLines(fmt.Sprint(info.Size(), " ", hash))
	if err != nil || line != uploadLine {
		return line, err
	}
	t.setDeadline(time.Now().Add(uploadTimeout))
	if _, err := io.CopyN(t.Writer, file, info.Size()); err != nil {
		return "", err
	}
	return t.readProtocolLine()
}

func (t *Transport) exchangeLines(line string) (string, error) {
	if _, err := fmt.Fprintln(t, line); err != nil {
		return "", err
	}
	return t.readProtocolLine()
}

// readProtocolLine returns the next line that starts with linePrefix.
func (t *Transport) readProtocolLine() (string, error) {
	for range maxSkippedLines {
		line, err := t.lines.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return "", fmt.Errorf("the connection was closed: %w", err)
		}
		if text := strings.TrimSpace(string(line)); strings.HasPrefix(text, linePrefix) {
			return text, nil
		}
	}
	return "", errors.New("the host's shell printed too much output")
}
