package logging

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// DefaultMaxBytes is the size at which a log is rotated.
const DefaultMaxBytes = 8 << 20

// RotatedSuffix ends the name of the one older log that is retained.
const RotatedSuffix = ".1"

// RotatingFile appends to the file at Path, and renames it to Path+RotatedSuffix
// when it exceeds MaxBytes. It holds no descriptor between writes, so any number
// of processes can share one file, which lumberjack does not allow.
type RotatingFile struct {
	Path     string
	MaxBytes int64 // 0 means DefaultMaxBytes
}

// Write implements io.Writer. It creates the directory of Path but not that
// directory's parent, so that a late record does not recreate a deleted team.
func (r RotatingFile) Write(data []byte) (int, error) {
	file, err := r.open()
	if errors.Is(err, fs.ErrNotExist) {
		err = os.Mkdir(filepath.Dir(r.Path), 0o700)
		if err == nil || errors.Is(err, fs.ErrExist) {
			file, err = r.open()
		}
	}
	if err != nil {
		return 0, err
	}
	defer file.Close()
	count, err := file.Write(data)
	if err != nil {
		return count, err
	}
	return count, r.rotateIfFull(file)
}

func (r RotatingFile) open() (*os.File, error) {
	return os.OpenFile(r.Path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
}

func (r RotatingFile) rotateIfFull(file *os.File) error {
	written, err := file.Stat()
	if err != nil || written.Size() < cmp.Or(r.MaxBytes, DefaultMaxBytes) {
		return err
	}
	if unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
		return nil // another process is rotating it
	}
	current, err := os.Stat(r.Path)
	if err != nil || !os.SameFile(written, current) {
		return nil // another process has rotated it
	}
	return os.Rename(r.Path, r.Path+RotatedSuffix)
}
