package store

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"teams/internal/logging"
)

// durability is what a write guarantees after a power failure.
type durability int

const (
	volatile    durability = iota // nothing: the file describes running processes, or can be rebuilt
	atomicWrite                   // the old or the new content, never a mixture
	durable                       // the new content
)

// maxParallelWrites is the number of files written at once. Concurrent syncs
// share the file system's journal commits.
const maxParallelWrites = 32

// fileContent is the next content of the file at path.
type fileContent struct {
	path string
	data []byte
}

func (f fileContent) getTemporaryPath() string {
	return filepath.Join(filepath.Dir(f.path), "."+filepath.Base(f.path)+".tmp")
}

// replaceFiles replaces files, which are in one directory, in order. All are
// written before the first is renamed, so a full disk leaves every old file
// intact. The caller holds the lock for them, so the temporary names can be
// fixed and crashes do not accumulate temporary files.
func replaceFiles(level durability, files ...fileContent) error {
	errs := make([]error, len(files))
	runParallel(len(files), maxParallelWrites, func(index int) { errs[index] = writeTemporaryFile(level, files[index]) })
	for index, err := range errs {
		if err != nil {
			for _, file := range files {
				removeFile(file.getTemporaryPath())
			}
			return newWriteError(files[index].path, err)
		}
	}
	for _, file := range files {
		if err := os.Rename(file.getTemporaryPath(), file.path); err != nil {
			return newWriteError(file.path, err)
		}
	}
	if level == durable && len(files) > 0 {
		return syncPath(filepath.Dir(files[0].path))
	}
	return nil
}

// runParallel calls work for each index below count, in at most maxGoroutines goroutines.
func runParallel(count, maxGoroutines int, work func(index int)) {
	runStride := func(firstIndex int) {
		for index := firstIndex; index < count; index += maxGoroutines {
			work(index)
		}
	}
	var group sync.WaitGroup
	for firstIndex := 1; firstIndex < min(count, maxGoroutines); firstIndex++ {
		group.Go(func() { runStride(firstIndex) })
	}
	runStride(0)
	group.Wait()
}

func writeTemporaryFile(level durability, content fileContent) error {
	file, err := os.OpenFile(content.getTemporaryPath(), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content.data)
	if err == nil && level != volatile {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// overwriteFile writes data at the start of the file, at a tenth of the cost of replaceFiles.
func overwriteFile(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return newWriteError(path, err)
	}
	defer file.Close()
	if _, err := file.Write(data); err != nil {
		return newWriteError(path, err)
	}
	return nil
}

func newWriteError(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}

// removeFile removes a file that need not exist, and logs any other failure.
func removeFile(path string) {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		logging.WarnOnError(err, "remove file")
	}
}

// allowInvalidUTF8 accepts the unpaired surrogates that agents' text can contain.
func allowInvalidUTF8() json.Options { return jsontext.AllowInvalidUTF8(true) }

// encodeJSON returns value as one line. It panics on an error, which no stored type can cause.
func encodeJSON[T any](value T) []byte {
	data, err := json.Marshal(value, allowInvalidUTF8())
	if err != nil {
		panic(err)
	}
	return append(data, '\n')
}

func writeJSON[T any](level durability, path string, value T) error {
	return replaceFiles(level, fileContent{path: path, data: encodeJSON(value)})
}
