package worktree

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"teams/internal/sanitize"
)

// ErrConflict is returned by ApplyCommit for a commit that conflicts with its new parent.
var ErrConflict = errors.New("the change conflicts with the integration branch")

// ErrTipMoved is returned by Advance if the integration branch is not at the expected commit.
var ErrTipMoved = errors.New("the integration branch has moved")

// FormatCommitMessage returns the message of a task's commit.
func FormatCommitMessage(taskID, subject, result, member string) string {
	paragraphs := []string{sanitize.Line(subject, 200)}
	if body := strings.TrimSpace(sanitize.Text(result)); body != "" {
		paragraphs = append(paragraphs, body)
	}
	return strings.Join(append(paragraphs, fmt.Sprintf("Task %s, by %s.\n", taskID, member)), "\n\n")
}

// ReadTip returns the integration branch's commit.
func (r Repo) ReadTip(ctx context.Context) (string, error) { return r.ensureIntegrationTip(ctx) }

// IsIntegrated reports whether commit is on the integration branch.
func (r Repo) IsIntegrated(ctx context.Context, commit string) (bool, error) {
	return r.projectGit().isAncestor(ctx, commit, r.integrationRef())
}

// CommitTree returns a commit with the tree of treeish and the one parent, or parent if their trees are equal.
func (r Repo) CommitTree(ctx context.Context, treeish, parent, member, message string) (string, error) {
	git := r.projectGit()
	trees, err := git.readOutput(ctx, "rev-parse", treeish+"^{tree}", parent+"^{tree}")
	tree, parentTree, _ := strings.Cut(trees, "\n")
	if err != nil || tree == parentTree {
		return parent, err
	}
	return git.withIdentity(ctx, member).withStdin(message).readOutput(ctx, "commit-tree", "-p", parent, tree)
}

// ApplyCommit returns one commit on top of parent with the changes of commit since their merge
// base, or parent if that has them already. It modifies no ref and no file.
func (r Repo) ApplyCommit(ctx context.Context, commit, parent, member, message string) (string, error) {
	records, err := r.projectGit().readRecords(ctx, "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", parent, commit)
	if hasExitCode(err, 1) && len(records) > 0 {
		return "", ErrConflict
	}
	if err != nil {
		return "", err
	}
	return r.CommitTree(ctx, records[0], parent, member, message)
}

// Advance moves the integration branch from oldTip to newTip by compare-and-swap.
func (r Repo) Advance(ctx context.Context, oldTip, newTip string) error {
	return r.withRepositoryLock(ctx, func(commonDir string) error {
		unmark, err := r.markIntegrationBranchBusy(commonDir)
		if err != nil {
			return err
		}
		defer unmark()
		if err := r.checkNotCheckedOut(ctx, r.IntegrationBranch()); err != nil {
			return err
		}
		swapErr := r.projectGit().run(ctx, "update-ref", "-m", "merge queue", r.integrationRef(), newTip, oldTip)
		if swapErr == nil {
			return nil
		}
		tip, err := r.ensureIntegrationTip(ctx)
		if err == nil && tip != oldTip {
			return ErrTipMoved
		}
		return errors.Join(swapErr, err)
	})
}

// ListTasksSince returns "#ID SUBJECT" for the latest tasks on the integration branch after commit, oldest first.
func (r Repo) ListTasksSince(ctx context.Context, commit string) ([]string, error) {
	messages, err := r.projectGit().readRecords(ctx,
		"log", "-z", "--reverse", "--max-count=20", "--no-show-signature", "--format=%B", commit+".."+r.integrationRef(), "--")
	pattern := regexp.MustCompile(`^(.*)(?s:.*)\nTask (\d+), by \S+\s*$`)
	var tasks []string
	for _, message := range messages {
		if match := pattern.FindStringSubmatch(message); match != nil {
			tasks = append(tasks, "#"+match[2]+" "+match[1])
		}
	}
	return tasks, err
}

// FormatPatch returns the statistics and the patch from oldTree to newTree. No attribute or diff driver can hide text in it.
func (r Repo) FormatPatch(ctx context.Context, oldTree, newTree string) (string, error) {
	patch, err := r.projectGit().readOutput(ctx,
		"diff-tree", "--patch-with-stat", "--find-renames", "--text", "--no-ext-diff", "--no-textconv", oldTree, newTree)
	if err != nil {
		return "", err
	}
	const fileHeader = "\ndiff --git "
	files := strings.Split(patch, fileHeader)
	for index, file := range files {
		if strings.ContainsRune(file, 0) {
			names, _, _ := strings.Cut(file, "\n")
			files[index] = names + "\nBinary files differ"
		}
	}
	return strings.Join(files, fileHeader), nil
}
