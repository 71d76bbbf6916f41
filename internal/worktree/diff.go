package worktree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"teams/internal/logging"
	"teams/internal/sanitize"
)

// DiffSection is one change in a diff. Its heading is shown if the diff has several.
type DiffSection struct {
	Change

	Heading string
}

// readPendingChange returns the change of member that is not on the integration branch, including its
// uncommitted and untracked files, or the zero value. It modifies neither the worktree nor its index.
func (r Repo) readPendingChange(ctx context.Context, member string) (Change, error) {
	git := gitClient{dir: r.WorktreeDir(member)}
	revision := "HEAD"
	hasWorktree := r.IsWorktreeReady(member)
	if !hasWorktree {
		git = r.projectGit()
		revision = branchRefPrefix + r.memberBranch(member)
	}
	head, err := git.resolveCommit(ctx, revision)
	if head == "" {
		return Change{}, err
	}
	// During a conflict the worktree already has the files of MERGE_HEAD.
	mergeHead := ""
	if hasWorktree {
		git.gitDir = readGitLink(git.dir)
		mergeHead, err = git.resolveCommit(ctx, "MERGE_HEAD")
		if err != nil {
			return Change{}, err
		}
	}
	base, err := git.readOutput(ctx, "merge-base", r.integrationRef(), head, cmp.Or(mergeHead, head))
	if err != nil || !hasWorktree {
		return Change{From: base, To: head}, err
	}
	tree, err := git.writeWorkingTree(ctx, base)
	if err != nil {
		return Change{}, err
	}
	commit, err := git.createTemporaryCommit(ctx, tree, "Uncommitted work of "+member, base)
	return Change{From: base, To: commit}, err
}

// IsWorktreeReady reports whether member's worktree exists and is completely set up. It starts no process.
func (r Repo) IsWorktreeReady(member string) bool {
	gitDir := readGitLink(r.WorktreeDir(member))
	return gitDir != "" && mayExist(gitDir, readyFile)
}

// readGitLink returns the git directory that the .git file of worktreeDir names, or "".
func readGitLink(worktreeDir string) string {
	content, err := readOptionalFile(worktreeDir, ".git")
	logging.DebugOnError(err, "read .git file")
	gitDir, found := strings.CutPrefix(strings.TrimSuffix(content, "\n"), "gitdir: ")
	if !found {
		return ""
	}
	if !filepath.IsAbs(gitDir) { // worktree.useRelativePaths is set
		return filepath.Join(worktreeDir, gitDir)
	}
	return gitDir
}

// DiffOptions select the format of WriteDiff.
type DiffOptions struct {
	// Stat replaces the patch with the number of changed lines in each file.
	Stat bool
	// Plain disables the colors and the external diff program that the user has configured.
	Plain bool
}

// WriteDiff runs git with the user's configuration, so a terminal as output gets git's pager and colors.
func (r Repo) WriteDiff(ctx context.Context, output io.Writer, sections []DiffSection, options DiffOptions) error {
	if len(sections) == 0 {
		return nil
	}
	args := []string{"diff", sections[0].From, sections[0].To}
	if len(sections) > 1 {
		args = []string{"show", "--format=%C(auto,yellow)%s%C(auto,reset)"}
		for _, section := range sections {
			commit, err := r.projectGit().createTemporaryCommit(ctx, section.To+"^{tree}", section.Heading, section.From)
			if err != nil {
				return err
			}
			args = append(args, commit)
		}
	}
	if options.Stat {
		args = append(args, "--stat")
	}
	if options.Plain {
		args = append(args, "--no-color", "--no-ext-diff")
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", slices.Concat([]string{"-C", r.Project}, args, []string{"--"})...)
	cmd.Env = slices.DeleteFunc(os.Environ(), isRepositoryVariable)
	cmd.Stdout = output
	cmd.Stderr = &stderr
	err := cmd.Run()
	if exitErr, ok := errors.AsType[*exec.ExitError](err); ok && !exitErr.Exited() && ctx.Err() == nil {
		return nil // the user has quit the pager, or the reader has closed the pipe
	}
	if err != nil {
		return fmt.Errorf("git %s: %w: %s", args[0], err, strings.TrimSpace(sanitize.Text(stderr.String())))
	}
	return nil
}

// ListConflicts returns the files in which the pending changes of two members conflict.
func (r Repo) ListConflicts(ctx context.Context, first, second PendingFiles) ([]string, error) {
	sharedFiles := intersectFiles(first.Files, second.Files)
	if len(sharedFiles) == 0 {
		return nil, nil
	}
	merged, err := r.projectGit().mergeCommitTrees(ctx, first.To, second.To)
	return intersectFiles(sharedFiles, merged.conflicts), err
}

// PendingFiles is a member's pending change, with its paths.
type PendingFiles struct {
	Change

	Files []string
}

// ReadPendingFiles returns the work of member that is not on the integration branch.
func (r Repo) ReadPendingFiles(ctx context.Context, member string) (PendingFiles, error) {
	change, err := r.readPendingChange(ctx, member)
	if err != nil || change.From == change.To {
		return PendingFiles{}, err
	}
	files, err := r.projectGit().listChangedFiles(ctx, change.From, change.To)
	return PendingFiles{Change: change, Files: files}, err
}

// FormatFileList returns the first of files on one line that is safe to print.
func FormatFileList(files []string) string { return formatFileList(files) }
