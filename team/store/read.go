package store

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"teams/internal/logging"
)

// corruptionError means that a file exists but its content is invalid.
type corruptionError struct{ cause error }

func (e corruptionError) Error() string { return e.cause.Error() }

func isCorruption(err error) bool {
	_, ok := errors.AsType[corruptionError](err)
	return ok
}

// readFile is os.ReadFile with half the system calls, since it does not register
// the file with the poller. A scan of a large team reads thousands of files.
func readFile(path string) ([]byte, error) {
	const flags = unix.O_RDONLY | unix.O_CLOEXEC
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err == nil && stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return nil, corruptionError{errors.New("it is not a regular file")} // opening a FIFO would block
	}
	descriptor, err := unix.Open(path, flags, 0)
	if err != nil {
		return os.ReadFile(path) // for its *fs.PathError, and its retry on EINTR
	}
	file := os.NewFile(uintptr(descriptor), path)
	defer file.Close()
	var buffer bytes.Buffer
	buffer.Grow(int(stat.Size) + bytes.MinRead)
	_, err = buffer.ReadFrom(file)
	return buffer.Bytes(), err
}

// readText reads a file that an editor may have saved with a byte order mark.
func readText(path string) ([]byte, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}

func readJSON[T any](path string) (T, error) {
	var value T
	data, err := readFile(path)
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(data, &value, allowInvalidUTF8()); err != nil {
		return value, fmt.Errorf("%s: %w", path, err)
	}
	return value, nil
}

// readVolatileJSON returns the zero value for a file that is missing, or that a power failure truncated.
func readVolatileJSON[T any](path string) T {
	value, err := readJSON[T](path)
	if err == nil {
		return value
	}
	if !errors.Is(err, fs.ErrNotExist) {
		logging.WarnOnError(err, "read volatile file")
	}
	var zero T
	return zero
}

// listDirectory returns the names in directory, unsorted. A missing directory is empty.
func listDirectory(directory string) []string {
	file, err := os.Open(directory)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var names []string
	if err == nil {
		defer file.Close()
		names, err = file.Readdirnames(-1)
	}
	logging.WarnOnError(err, "list directory")
	return names
}

// readWithRetry repeats read while it finds corruption in a recently modified
// file. Another program may be writing it in place, as editors and `>` do.
func readWithRetry(ctx context.Context, path string, read func() error) error {
	const maxAge, interval = 500 * time.Millisecond, 10 * time.Millisecond
	err := read()
	for attempt := time.Duration(0); attempt < maxAge/interval && isCorruption(err); attempt++ {
		info, statErr := os.Stat(path)
		if statErr != nil || time.Since(info.ModTime()) > maxAge {
			break
		}
		select {
		case <-time.After(interval):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		err = read()
	}
	return err
}

// quarantineFile renames the corrupt file at path, and returns the warning for the user.
func quarantineFile(path string, cause error) (warning string, err error) {
	quarantinePath := path + ".damaged-" + time.Now().UTC().Format("20060102-150405.000")
	warning = fmt.Sprintf("%s was damaged (%v); it is kept as %s, and its content is restored from the journal", path, cause, quarantinePath)
	return warning, os.Rename(path, quarantinePath)
}
