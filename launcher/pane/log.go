package pane

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"teams/internal/logging"
	"teams/team/store"
)

// logDrainTimeout bounds the wait for the end of a member's output. A process that could not
// be terminated may still hold the pipe.
const logDrainTimeout = 2 * time.Second

func getLogPath(teamStore *store.Store, member string) string {
	return filepath.Join(teamStore.LogDir(), member+".log")
}

// AppendToLog appends text to the log of a headless member.
func AppendToLog(teamStore *store.Store, member, text string) error {
	_, err := io.WriteString(logging.RotatingFile{Path: getLogPath(teamStore, member)}, text)
	return err
}

// ReadLog returns the retained output of a headless member, oldest first.
func ReadLog(teamStore *store.Store, member string) string {
	var output []byte
	path := getLogPath(teamStore, member)
	for _, path := range []string{path + logging.RotatedSuffix, path} {
		data, err := os.ReadFile(path)
		if !errors.Is(err, fs.ErrNotExist) {
			logging.WarnOnError(err, "read log", "member", member)
		}
		output = append(output, data...)
	}
	return string(output)
}

// RedirectToRotatingLog replaces the stdout and stderr of a headless supervisor, which its
// member inherits, with a pipe to the member's log. A file that was inherited directly could
// not be rotated. stop restores the streams, and returns once the log has all the output. It
// may be called more than once.
func RedirectToRotatingLog(teamStore *store.Store, member string) (stop func(), err error) {
	originalFD, err := unix.FcntlInt(uintptr(unix.Stderr), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	// A crash ends the goroutine that copies the pipe, so its report bypasses the pipe.
	logging.WarnOnError(debug.SetCrashOutput(os.Stderr, debug.CrashOptions{}), "set crash output")
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, unix.Close(originalFD))
	}
	defer writer.Close()
	writerFD := int(writer.Fd())
	if err := errors.Join(unix.SetNonblock(writerFD, false), redirectOutput(writerFD)); err != nil {
		return nil, errors.Join(err, redirectOutput(originalFD), unix.Close(originalFD), reader.Close())
	}
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		defer reader.Close()
		_, err := io.Copy(&lossyWriter{target: logging.RotatingFile{Path: getLogPath(teamStore, member)}}, reader)
		logging.WarnOnError(err, "read member output")
	}()
	return sync.OnceFunc(func() {
		logging.WarnOnError(errors.Join(redirectOutput(originalFD), unix.Close(originalFD)), "restore output")
		select {
		case <-drained:
		case <-time.After(logDrainTimeout):
		}
	}), nil
}

func redirectOutput(fd int) error {
	return errors.Join(unix.Dup2(fd, unix.Stdout), unix.Dup2(fd, unix.Stderr))
}

// lossyWriter drops what target refuses, so that a full disk does not block the member.
type lossyWriter struct {
	target    io.Writer
	isFailing bool
}

// Write implements io.Writer.
func (w *lossyWriter) Write(data []byte) (int, error) {
	_, err := w.target.Write(data)
	if !w.isFailing {
		logging.WarnOnError(err, "write member output")
	}
	w.isFailing = err != nil
	return len(data), nil
}
