// Package remoteclone is the worktree of a member on another host. Host runs package worktree
// there, in a repository of its own. Client is used on the launching machine, by any of the
// team's processes, through a socket of the member's supervisor. Only commits travel.
package remoteclone

import (
	"context"
	"errors"
	"io"

	"teams/internal/hookexec"
	"teams/internal/worktree"
)

// API is what a Client calls on a Host. A tip is the commit of the integration branch.
// The host fetches each commit that it lacks through Source.
type API interface {
	// Create creates the worktree unless it exists, from savedCommit or else from tip, and runs the setup once.
	// isEmpty means that the worktree is new, and at tip.
	Create(ctx context.Context, tip, savedCommit string) (isEmpty bool, err error)
	// RecordTask is worktree.Repo.StartTask, for a worktree that has no task.
	RecordTask(ctx context.Context, taskID string) error
	// StartTask is worktree.Repo.StartTask, and then Sync.
	StartTask(ctx context.Context, tip, taskID string) (StartResult, error)
	Sync(ctx context.Context, tip string) error
	Snapshot(ctx context.Context, tip, message string) (SnapshotResult, error)
	Reset(ctx context.Context, snapshotCommit, mergedCommit string) error
	StartReview(ctx context.Context, tip, commit string) (isCheckedOut bool, err error)
	EndReview(ctx context.Context) error
	// CommitUnfinishedWork returns "" if there is no worktree.
	CommitUnfinishedWork(ctx context.Context) (commit string, err error)
	// RemoveIfClean removes the worktree unless it has work of its own.
	RemoveIfClean(ctx context.Context, tip string) error
	ExportPack(ctx context.Context, commit string, knownCommits []string, pack io.Writer) error

	GetWorktreeDir(ctx context.Context) (string, error)
	RunCommand(ctx context.Context, command Command) (CommandResult, error)

	// These are the methods of the worktree.Checkout with slotIndex.
	PrepareCheckout(ctx context.Context, slotIndex int, commit string) (CheckoutResult, error)
	WriteCheckoutFile(ctx context.Context, slotIndex int, relativePath string, content []byte) error
	StageSince(ctx context.Context, slotIndex int, parent string) error
	ExportIndex(ctx context.Context, slotIndex int, commit string) (string, error)
}

// Source is what a Host calls on the launching machine.
type Source interface {
	// ExportPack is worktree.Repo.WritePack for a commit that a Client has offered.
	ExportPack(ctx context.Context, commit string, knownCommits []string, pack io.Writer) error
}

// StartResult is the result of API.StartTask.
type StartResult struct {
	// BackupCommit has the changes for an earlier task, if they were moved out of the worktree.
	BackupCommit string `json:"backupCommit,omitzero"`
	SyncError    string `json:"syncError,omitzero"`
}

// SnapshotResult is the result of API.Snapshot.
type SnapshotResult struct {
	Snapshot worktree.Snapshot       `json:"snapshot"`
	Conflict *worktree.ConflictError `json:"conflict,omitzero"`
}

// CheckoutResult is the result of API.PrepareCheckout.
type CheckoutResult struct {
	Dir          string `json:"dir"`
	SetupFailure string `json:"setupFailure,omitzero"`
}

// Command is a hookexec.Command that runs with the member's environment on its host.
type Command struct {
	Line string   `json:"line"`
	Args []string `json:"args"`
	// Dir is the working directory, and ProjectDir the root of its checkout.
	Dir           string `json:"dir"`
	ProjectDir    string `json:"projectDir"`
	Stdin         []byte `json:"stdin,omitzero"`
	TimeoutMillis int64  `json:"timeoutMillis,omitzero"`
	// OmitMemberEnv leaves out the variables of the member's env key.
	OmitMemberEnv bool    `json:"omitMemberEnv,omitzero"`
	Script        *Script `json:"script,omitzero"`
}

// CommandResult is a hookexec.Result.
type CommandResult struct {
	ExitCode int    `json:"exitCode"`
	Stdout   string `json:"stdout,omitzero"`
	Stderr   string `json:"stderr,omitzero"`
	Error    string `json:"error,omitzero"`
}

func (r CommandResult) convert() hookexec.Result {
	result := hookexec.Result{ExitCode: r.ExitCode, Stdout: truncateOutput(r.Stdout), Stderr: truncateOutput(r.Stderr)}
	if r.Error != "" {
		result.Err = errors.New(truncateOutput(r.Error))
	}
	return result
}
