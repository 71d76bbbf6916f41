package settings

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"teams/internal/errkind"
	"teams/internal/logging"
	"teams/internal/pathutil"
	"teams/internal/sanitize"
	"teams/team"
)

// sourceFile is a file that is read once, so that the trusted bytes are the parsed bytes.
type sourceFile struct {
	path           string
	raw            []byte  // the content on disk
	text           []byte  // the content as UTF-8, without a byte order mark
	newlineOffsets []int64 // computed on first use
}

func readSourceFile(path string) (*sourceFile, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, errkind.Usage.Errorf("%w", err)
	}
	defer file.Close()
	return readSource(file, path)
}

// ReadTextFile returns the content of a file that a user wrote, as UTF-8 without a byte order mark.
func ReadTextFile(path string) ([]byte, error) {
	source, err := readSourceFile(path)
	if err != nil {
		return nil, err
	}
	return source.text, nil
}

// readSource reads input, which path names in errors.
func readSource(input io.Reader, path string) (source *sourceFile, err error) {
	source = &sourceFile{path: path}
	source.raw, err = io.ReadAll(io.LimitReader(input, team.MaxFileBytes+1))
	if err != nil {
		return nil, errkind.Usage.Errorf("%w", err)
	}
	if len(source.raw) > team.MaxFileBytes {
		return nil, source.errorf(0, "the file exceeds the limit of %d MB", team.MaxFileBytes>>20)
	}
	source.text, _, err = transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), source.raw)
	if err != nil {
		return nil, source.errorf(source.findLine(int64(len(source.text))), "invalid UTF-8; save the file as UTF-8")
	}
	return source, nil
}

// isNotExist reports whether err means that the path does not exist, including when a parent is a regular file.
func isNotExist(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// resolveDirectory returns the absolute, cleaned path of directory with its symlinks resolved.
func resolveDirectory(directory string) string {
	absolutePath, err := filepath.Abs(directory)
	if err != nil {
		logging.WarnOnError(err, "resolve directory", "directory", directory)
		return directory
	}
	return pathutil.Resolve(absolutePath)
}

func (s *sourceFile) computeHash() string {
	sum := sha256.Sum256(s.raw)
	return hex.EncodeToString(sum[:])
}

// findLine returns the 1-based number of the line that contains offset in s.text.
func (s *sourceFile) findLine(offset int64) int {
	if s.newlineOffsets == nil {
		s.newlineOffsets = []int64{}
		for index, character := range s.text {
			if character == '\n' {
				s.newlineOffsets = append(s.newlineOffsets, int64(index))
			}
		}
	}
	precedingLineCount, _ := slices.BinarySearch(s.newlineOffsets, offset)
	return precedingLineCount + 1
}

// formatLocation returns FILE:LINE, or FILE if line is 0.
func (s *sourceFile) formatLocation(line int) string {
	if line == 0 {
		return sanitize.Text(s.path)
	}
	return fmt.Sprintf("%s:%d", sanitize.Text(s.path), line)
}

// errorf returns an errkind.Usage error that starts with the location of line.
func (s *sourceFile) errorf(line int, format string, args ...any) error {
	return errkind.Usage.Errorf("%s: %w", s.formatLocation(line), fmt.Errorf(format, args...))
}

// checkTextSize applies team.CheckText to the value of the field on line.
func (s *sourceFile) checkTextSize(line int, fieldName, text string) error {
	if err := team.CheckText(fieldName, text); err != nil {
		return s.errorf(line, "%w", err)
	}
	return nil
}
