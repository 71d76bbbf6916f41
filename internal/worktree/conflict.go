package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"teams/internal/logging"
	"teams/internal/sanitize"
)

// markedFilesRecord, in a worktree's git directory, lists the files in which the last merge
// left conflict markers. Such a file is resolved once its markers are removed. Any other
// conflicted file can have the same content before and after resolution, so it requires `git add`.
const markedFilesRecord = "teams-marked"

// ConflictError is a merge conflict that a member must resolve in its worktree.
// Its message is addressed to that member.
type ConflictError struct {
	Dir   string
	Files []string // relative to Dir
}

func (e *ConflictError) Error() string {
	return fmt.Sprintf("merge conflict in %s: %s. Edit each file to combine both sides and remove the conflict markers; "+
		"for a file without markers, choose a version and `git add` or `git rm` it. Then complete the task again; no commit is required",
		e.Dir, formatFileList(e.Files))
}

func formatFileList(files []string) string {
	const maxFileCount = 20
	var names []string
	for _, file := range files[:min(len(files), maxFileCount)] {
		names = append(names, sanitize.Line(file, 200))
	}
	if len(files) > maxFileCount {
		names = append(names, fmt.Sprintf("and %d more", len(files)-maxFileCount))
	}
	return strings.Join(names, ", ")
}

// newConflictError returns a *ConflictError, or nil if files is empty.
func newConflictError(dir string, files []string) error {
	if len(files) == 0 {
		return nil
	}
	slices.Sort(files)
	return &ConflictError{Dir: dir, Files: slices.Compact(files)}
}

// readWorkingFile returns the content of file, or "" if it is deleted or is not a
// readable file, as a submodule is not.
func (g gitClient) readWorkingFile(file string) string {
	content, err := readOptionalFile(g.dir, file)
	logging.DebugOnError(err, "read conflicted file")
	return content
}

func (w lockedWorktree) hasConflictMarkers(file string) bool {
	return strings.Contains(w.readWorkingFile(file), ">>> "+w.repo.integrationRef())
}

// recordConflict writes markedFilesRecord after a failed merge, and returns a
// *ConflictError if any file is unmerged.
func (w lockedWorktree) recordConflict(ctx context.Context) error {
	entries, err := w.listIndexEntries(ctx, "--unmerged")
	if err != nil {
		return err
	}
	var files, markedFiles []string
	for _, entry := range entries {
		files = append(files, entry.path)
		if w.hasConflictMarkers(entry.path) {
			markedFiles = append(markedFiles, entry.path)
		}
	}
	if err := os.WriteFile(filepath.Join(w.gitDir, markedFilesRecord), []byte(strings.Join(markedFiles, "\x00")), 0o600); err != nil {
		return err
	}
	return newConflictError(w.dir, files)
}

func (w lockedWorktree) clearConflictRecord() error {
	return os.RemoveAll(filepath.Join(w.gitDir, markedFilesRecord))
}

// checkConflictsResolved returns a *ConflictError if any file is still unresolved.
func (w lockedWorktree) checkConflictsResolved(ctx context.Context) error {
	entries, err := w.listIndexEntries(ctx, "--unmerged")
	if err != nil {
		return err
	}
	record, err := readOptionalFile(w.gitDir, markedFilesRecord)
	if err != nil {
		return err
	}
	markedFiles := splitRecords(record)
	unresolvedFiles := slices.DeleteFunc(slices.Clone(markedFiles), func(file string) bool { return !w.hasConflictMarkers(file) })
	for _, entry := range entries {
		if mayExist(w.dir, entry.path) && !slices.Contains(markedFiles, entry.path) {
			unresolvedFiles = append(unresolvedFiles, entry.path)
		}
	}
	return newConflictError(w.dir, unresolvedFiles)
}

// checkNoConflictMarkers returns a *ConflictError for the staged files that have gained
// conflict markers since baseCommit, from any merge and in any commit.
func (g gitClient) checkNoConflictMarkers(ctx context.Context, baseCommit string) error {
	report, err := g.readOutput(ctx, "diff-index", "--cached", "--check", baseCommit, "--")
	if err != nil && !hasExitCode(err, 2) {
		return err
	}
	var files []string
	for finding := range strings.SplitSeq(report, "\n") {
		location, isMarker := strings.CutSuffix(finding, ": leftover conflict marker")
		if !isMarker {
			continue
		}
		file, lineField, _ := strings.CutLast(location, ":")
		lineNumber, err := strconv.Atoi(lineField)
		if err != nil {
			continue // the report quotes file content, which can resemble a finding
		}
		lines := strings.Split(g.readWorkingFile(file), "\n")
		// Git also reports an isolated =======, which is as often a heading's underline.
		if lineNumber > 0 && lineNumber <= len(lines) && !strings.HasPrefix(lines[lineNumber-1], "=") {
			files = append(files, file)
		}
	}
	return newConflictError(g.dir, files)
}
