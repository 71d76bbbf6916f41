package worktree

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"teams/internal/sanitize"
)

// Change is the difference between two commits.
type Change struct{ From, To string }

// appliedChange is the result of a three-way merge. If it has conflicts, its tree has conflict markers.
type appliedChange struct {
	tree      string
	conflicts []string
}

// applyChange applies change to the tree of the commit onto. It writes only to git's object database.
func (g gitClient) applyChange(ctx context.Context, change Change, onto string) (appliedChange, error) {
	// Temporary children make change.From the merge base; `merge-tree --merge-base` requires git 2.40.
	ours, err := g.createTemporaryCommit(ctx, onto+"^{tree}", "Target", change.From)
	if err != nil {
		return appliedChange{}, err
	}
	theirs, err := g.createTemporaryCommit(ctx, change.To+"^{tree}", "Change", change.From)
	if err != nil {
		return appliedChange{}, err
	}
	return g.mergeCommitTrees(ctx, ours, theirs)
}

func (g gitClient) mergeCommitTrees(ctx context.Context, ours, theirs string) (appliedChange, error) {
	// The first record is the tree's ID, and the others are the conflicted files.
	records, err := g.readRecords(ctx, "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs)
	if len(records) == 0 || err != nil && !hasExitCode(err, 1) {
		return appliedChange{}, fmt.Errorf("merge commits, which requires git 2.38 or later: %w", err)
	}
	if err != nil && len(records) == 1 {
		records = append(records, "a renamed directory")
	}
	return appliedChange{tree: records[0], conflicts: records[1:]}, nil
}

// createCommit writes a commit object, and updates no ref.
func (g gitClient) createCommit(ctx context.Context, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", tree}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	return g.withStdin(strings.TrimSpace(sanitize.Text(message))+"\n").readOutput(ctx, args...)
}

// createTemporaryCommit is createCommit for a commit that no branch will contain, so it needs no identity.
func (g gitClient) createTemporaryCommit(ctx context.Context, tree, message, parent string) (string, error) {
	g.config = []string{"user.name=teams", "user.email=teams@localhost"}
	return g.createCommit(ctx, tree, message, parent)
}

func (g gitClient) listChangedFiles(ctx context.Context, from, to string) ([]string, error) {
	return g.readRecords(ctx, "diff-tree", "-r", "-z", "--name-only", from, to)
}

// intersectFiles returns the files that are in both lists, sorted.
func intersectFiles(files, otherFiles []string) []string {
	otherFiles = slices.Sorted(slices.Values(otherFiles))
	return slices.DeleteFunc(slices.Sorted(slices.Values(files)), func(file string) bool {
		_, found := slices.BinarySearch(otherFiles, file)
		return !found
	})
}

type loggedCommit struct {
	id                      string
	parents                 []string
	authorName, authorEmail string
	message                 string
}

func (c loggedCommit) getSubject() string {
	subject, _, _ := strings.Cut(c.message, "\n")
	return subject
}

// logCommits returns the commits that to contains and from does not, parents first.
func (g gitClient) logCommits(ctx context.Context, from, to string) ([]loggedCommit, error) {
	records, err := g.readRecords(ctx, "log", "-z", "--topo-order", "--reverse", "--no-show-signature", "--encoding=UTF-8",
		"--format=%H%n%P%n%an%n%ae%n%B", to, "^"+from, "--")
	if err != nil {
		return nil, err
	}
	commits := make([]loggedCommit, len(records))
	for index, record := range records {
		fields := strings.SplitN(record, "\n", 5)
		commits[index] = loggedCommit{
			id: fields[0], parents: strings.Fields(fields[1]), authorName: fields[2], authorEmail: fields[3], message: fields[4],
		}
	}
	return commits, nil
}
