package remoteclone

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"teams/internal/hookexec"
	"teams/internal/logging"
	"teams/internal/rpc"
	"teams/internal/worktree"
	"teams/team/store"
)

// Host implements API on the member's host.
type Host struct {
	// Launcher serves Source.
	Launcher *rpc.Peer
	Repo     worktree.Repo
	Config   worktree.CloneConfig
	Member   string
	// Setup is the team's setup command, or "".
	Setup string
	// Env is the member's environment, and BaseEnv the same without its env key.
	Env, BaseEnv []string

	mutex     sync.Mutex
	tip       string
	checkouts sync.Map // worktree.Checkout by slot index

	interruptionMutex sync.Mutex
	interruptionCount int
}

// withRepositoryLock serializes the members that share the repository, so that one of them fetches each commit.
func (h *Host) withRepositoryLock(ctx context.Context, action func() error) error {
	if err := os.MkdirAll(filepath.Dir(h.Repo.Project), 0o700); err != nil {
		return err
	}
	unlock, err := store.LockFile(ctx, h.Repo.Project+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	return action()
}

func (h *Host) fetch(ctx context.Context, commit string) error {
	if h.Repo.HasCommit(ctx, commit) {
		return nil
	}
	return h.withRepositoryLock(ctx, func() error {
		knownCommits, err := h.Repo.ListKnownCommits(ctx)
		if err != nil {
			return err
		}
		if err := fetchCommit(ctx, h.Launcher, h.Repo, commit, knownCommits, h.Repo.ImportPack); err != nil {
			return err
		}
		return h.Repo.RecordFetchedCommit(ctx, commit)
	})
}

func (h *Host) setTip(ctx context.Context, tip string) error {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if tip == h.tip {
		return nil
	}
	if err := h.fetch(ctx, tip); err != nil {
		return err
	}
	if err := h.Repo.SetTip(ctx, tip); err != nil {
		return err
	}
	h.tip = tip
	return nil
}

// Create implements API.
func (h *Host) Create(ctx context.Context, tip, savedCommit string) (isEmpty bool, err error) {
	if err := h.withRepositoryLock(ctx, func() error { return h.Repo.InitClone(ctx, h.Config) }); err != nil {
		return false, err
	}
	if err := h.setTip(ctx, tip); err != nil {
		return false, err
	}
	isNew := !h.Repo.IsWorktreeReady(h.Member)
	isRestored := isNew && savedCommit != ""
	if isRestored {
		if err := h.restoreBranch(ctx, savedCommit); err != nil {
			return false, err
		}
	}
	err = h.Repo.AddWithSetup(ctx, h.Member, func(dir string) error { return h.runSetup(ctx, dir) })
	if err != nil || !isRestored {
		return isNew, err
	}
	return false, h.Repo.RestoreUnfinishedWork(ctx, h.Member)
}

// RecordTask implements API.
func (h *Host) RecordTask(ctx context.Context, taskID string) error {
	_, err := h.Repo.StartTask(ctx, h.Member, taskID)
	return err
}

func (h *Host) restoreBranch(ctx context.Context, savedCommit string) error {
	if commit, err := h.Repo.ReadMemberBranch(ctx, h.Member); commit == savedCommit || err != nil {
		return err
	}
	if err := h.fetch(ctx, savedCommit); err != nil {
		return err
	}
	return h.Repo.WriteMemberBranch(ctx, h.Member, savedCommit)
}

type setupError struct{ error }

func (h *Host) runSetup(ctx context.Context, dir string) error {
	if h.Setup == "" {
		return nil
	}
	result := h.runCommand(ctx, Command{Line: h.Setup, Dir: dir, ProjectDir: dir})
	if result.Err == nil && result.ExitCode == 0 {
		return nil
	}
	output := strings.TrimRight("\n"+result.Stdout+result.Stderr, " \n")
	return setupError{fmt.Errorf("the setup `%s` failed (%w)%s", h.Setup, cmp.Or(result.Err, fmt.Errorf("exit %d", result.ExitCode)), output)}
}

// StartTask implements API.
func (h *Host) StartTask(ctx context.Context, tip, taskID string) (result StartResult, err error) {
	if err := h.setTip(ctx, tip); err != nil {
		return result, err
	}
	backupBranch, err := h.Repo.StartTask(ctx, h.Member, taskID)
	if backupBranch != "" {
		var resolveErr error
		result.BackupCommit, resolveErr = h.Repo.ResolveBranch(ctx, backupBranch)
		err = errors.Join(err, resolveErr)
	}
	if err != nil {
		return result, err
	}
	if err := h.Repo.Sync(ctx, h.Member); err != nil {
		result.SyncError = err.Error()
	}
	return result, nil
}

// Sync implements API.
func (h *Host) Sync(ctx context.Context, tip string) error {
	if err := h.setTip(ctx, tip); err != nil {
		return err
	}
	return h.Repo.Sync(ctx, h.Member)
}

// Snapshot implements API.
func (h *Host) Snapshot(ctx context.Context, tip, message string) (SnapshotResult, error) {
	if err := h.setTip(ctx, tip); err != nil {
		return SnapshotResult{}, err
	}
	snapshot, err := h.Repo.Snapshot(ctx, h.Member, message)
	if conflict, isConflict := errors.AsType[*worktree.ConflictError](err); isConflict {
		return SnapshotResult{Snapshot: snapshot, Conflict: conflict}, nil
	}
	return SnapshotResult{Snapshot: snapshot}, err
}

// Reset implements API.
func (h *Host) Reset(ctx context.Context, snapshotCommit, mergedCommit string) error {
	if err := h.setTip(ctx, mergedCommit); err != nil {
		return err
	}
	return h.Repo.Reset(ctx, h.Member, snapshotCommit, mergedCommit)
}

// CommitUnfinishedWork implements API.
func (h *Host) CommitUnfinishedWork(ctx context.Context) (string, error) {
	if !h.Repo.IsWorktreeReady(h.Member) {
		return "", nil
	}
	return h.Repo.CommitUnfinishedWork(ctx, h.Member)
}

// RemoveIfClean implements API. The last member of a team also removes the team's checkouts.
func (h *Host) RemoveIfClean(ctx context.Context, tip string) error {
	if err := h.setTip(ctx, tip); err != nil {
		return err
	}
	if keptWork, err := h.Repo.Remove(ctx, h.Member); keptWork != "" || err != nil {
		return err
	}
	if err := os.Remove(h.Repo.Root); err != nil {
		logging.DebugOnError(err, "remove worktrees directory")
		return nil
	}
	return os.RemoveAll(h.Repo.ChecksDir())
}

// ExportPack implements API.
func (h *Host) ExportPack(ctx context.Context, commit string, knownCommits []string, pack io.Writer) error {
	h.mutex.Lock()
	if h.tip != "" { // it may lack the launching machine's latest commits
		knownCommits = append(knownCommits, h.tip)
	}
	h.mutex.Unlock()
	return h.Repo.WritePack(ctx, commit, knownCommits, pack)
}

// GetWorktreeDir implements API.
func (h *Host) GetWorktreeDir(context.Context) (string, error) {
	return h.Repo.WorktreeDir(h.Member), nil
}

// RunCommand implements API.
func (h *Host) RunCommand(ctx context.Context, command Command) (CommandResult, error) {
	if err := os.MkdirAll(command.Dir, 0o700); err != nil { // git does not check out an empty directory
		return CommandResult{}, err
	}
	command, removeScript, err := h.provideScript(ctx, command)
	defer removeScript()
	if err != nil {
		return CommandResult{}, err
	}
	var result hookexec.Result
	for isInterrupted := true; isInterrupted; {
		interruptionCount := h.countInterruptions()
		result = h.runCommand(ctx, command)
		isInterrupted = result.ExitCode != 0 && h.countInterruptions() != interruptionCount
	}
	converted := CommandResult{ExitCode: result.ExitCode, Stdout: result.Stdout, Stderr: result.Stderr}
	if result.Err != nil {
		converted.Error = result.Err.Error()
	}
	return converted, nil
}

// InterruptCommands calls terminate, which kills every child of this process. RunCommand repeats a command that fails meanwhile.
func (h *Host) InterruptCommands(terminate func()) {
	h.interruptionMutex.Lock()
	defer h.interruptionMutex.Unlock()
	h.interruptionCount++
	terminate()
}

func (h *Host) countInterruptions() int {
	h.interruptionMutex.Lock()
	defer h.interruptionMutex.Unlock()
	return h.interruptionCount
}

func (h *Host) runCommand(ctx context.Context, command Command) hookexec.Result {
	env := h.Env
	if command.OmitMemberEnv {
		env = h.BaseEnv
	}
	return hookexec.Run(ctx, hookexec.Command{
		Line: command.Line, Args: command.Args, Dir: command.Dir, Stdin: command.Stdin,
		Env:     append(slices.Clone(env), "PWD="+command.Dir, "CLAUDE_PROJECT_DIR="+command.ProjectDir),
		Timeout: time.Duration(command.TimeoutMillis) * time.Millisecond,
	})
}
