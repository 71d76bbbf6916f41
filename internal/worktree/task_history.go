package worktree

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	"teams/internal/sanitize"
)

// TaskChange is what one completion of a task added to the integration branch.
type TaskChange struct {
	Change

	TaskID, Member, Subject string
	IsReverted              bool
}

// ListTaskChanges returns the completions on the integration branch, oldest first, also those of tasks that
// were deleted since. recordedTaskIDs maps a task's recorded commit to its ID, for commits of earlier releases.
func (r Repo) ListTaskChanges(ctx context.Context, history History, recordedTaskIDs map[string]string) ([]TaskChange, error) {
	commits, err := r.projectGit().logCommits(ctx, history.Base, history.Tip)
	if err != nil {
		return nil, err
	}
	// Both match only the last line of a message, which a task's result cannot write.
	taskPattern := regexp.MustCompile(`\n\nTask (\d+), by (.+)\.\s*$`)
	revertPattern := regexp.MustCompile(`\n\nReverts task (\d+)\.\s*$`)
	var changes []TaskChange
	// Earlier releases kept a member's own commits. seriesStarts maps each to the commit before the first of its series.
	seriesStarts := map[string]string{}
	for _, commit := range commits {
		if match := revertPattern.FindStringSubmatch(commit.message); match != nil {
			for index := range changes {
				changes[index].IsReverted = changes[index].IsReverted || changes[index].TaskID == match[1]
			}
			continue
		}
		if len(commit.parents) == 0 {
			continue
		}
		// A merge is of the integration branch, its last parent, into a member's commit. Its change includes that commit's.
		parent := commit.parents[len(commit.parents)-1]
		change := TaskChange{
			Change:  Change{From: cmp.Or(seriesStarts[parent], parent), To: commit.id},
			TaskID:  recordedTaskIDs[commit.id],
			Subject: commit.getSubject(),
		}
		if match := taskPattern.FindStringSubmatch(commit.message); match != nil {
			change.TaskID = match[1]
			change.Member = match[2]
		}
		if change.TaskID == "" {
			if history.isLegacy {
				seriesStarts[commit.id] = change.From
			}
			continue
		}
		if len(commit.parents) > 1 {
			changes = slices.DeleteFunc(changes, func(other TaskChange) bool { return other.To == commit.parents[0] })
		}
		changes = append(changes, change)
	}
	return changes, nil
}

// RevertConflictError means that later commits have changed the lines that a revert would restore.
type RevertConflictError struct{ Files []string }

func (e *RevertConflictError) Error() string {
	return "later changes conflict with the revert in " + formatFileList(e.Files)
}

// CreateRevertCommit returns a child of tip without changes, which are those of one task. It updates no ref.
func (r Repo) CreateRevertCommit(ctx context.Context, tip string, changes []TaskChange) (string, error) {
	git := r.projectGit().withIdentity(ctx, "teams")
	message := fmt.Sprintf("Revert \"%s\"\n\nReverts task %s.", sanitize.Line(changes[0].Subject, 200), changes[0].TaskID)
	commit := tip
	for _, change := range slices.Backward(changes) {
		applied, err := git.applyChange(ctx, Change{From: change.To, To: change.From}, commit)
		if err != nil {
			return "", err
		}
		if len(applied.conflicts) > 0 {
			return "", &RevertConflictError{Files: applied.conflicts}
		}
		commit, err = git.createCommit(ctx, applied.tree, message, tip)
		if err != nil {
			return "", err
		}
	}
	return commit, nil
}
