package remoteclone

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"

	"teams/internal/errkind"
	"teams/internal/hookexec"
	"teams/internal/logging"
	"teams/internal/rpc"
	"teams/internal/worktree"
)

// Client operates on the worktree of one remote member. The commits that it returns are in the project's repository.
type Client struct {
	peer   *rpc.Peer
	repo   worktree.Repo
	member string
	offer  func(ctx context.Context, commits []string) error
}

// NewClient returns the Client of the supervisor itself.
func NewClient(gateway *Gateway, member string) *Client {
	return &Client{peer: gateway.Host, repo: gateway.Repo, member: member, offer: gateway.Offer}
}

// Dial connects to the supervisor of member. socketLink is a symbolic link to its socket, whose own path is short.
func Dial(socketLink string, repo worktree.Repo, member string) (*Client, error) {
	socketPath, linkErr := os.Readlink(socketLink)
	conn, err := net.Dial("unix", socketPath)
	if err != nil {
		logging.DebugOnError(errors.Join(linkErr, err), "connect to supervisor", "member", member)
		return nil, errkind.Failed.Errorf("the work of %s is on its host, which is not connected; `teams spawn %[1]s` restarts it", member)
	}
	peer, err := rpc.NewPeer(conn, true)
	offer := func(ctx context.Context, commits []string) error { return peer.Invoke(ctx, "Offer", commits) }
	return &Client{peer: peer, repo: repo, member: member, offer: offer}, err
}

// Close closes a Client of Dial.
func (c *Client) Close() { c.peer.Close() }

// offerTip returns the commit of the integration branch, which the host may then fetch, as it may otherCommits.
func (c *Client) offerTip(ctx context.Context, otherCommits ...string) (string, error) {
	tip, err := c.repo.ReadTip(ctx)
	if err != nil {
		return "", err
	}
	return tip, c.offer(ctx, append(otherCommits, tip))
}

func (c *Client) fetch(ctx context.Context, commit string, knownCommits ...string) error {
	return fetchCommit(ctx, c.peer, c.repo, commit, knownCommits, c.repo.ImportUntrustedPack)
}

// Create creates the worktree. On a new host, it starts with the work that SaveWork last fetched.
func (c *Client) Create(ctx context.Context) error {
	savedCommit, err := c.repo.ReadMemberBranch(ctx, c.member)
	if err != nil {
		return err
	}
	tip, err := c.offerTip(ctx, savedCommit)
	if err != nil {
		return err
	}
	return c.peer.Invoke(ctx, "Create", tip, savedCommit)
}

// StartTask is worktree.Repo.StartTask and then Sync, whose error it returns.
func (c *Client) StartTask(ctx context.Context, taskID string) (backupBranch string, err error) {
	tip, err := c.offerTip(ctx)
	if err != nil {
		return "", err
	}
	result, err := c.peer.Call[StartResult](ctx, "StartTask", tip, taskID)
	if result.SyncError != "" {
		err = errors.New(truncateOutput(result.SyncError))
	}
	if result.BackupCommit == "" {
		return "", err
	}
	if fetchErr := c.fetch(ctx, result.BackupCommit); fetchErr != nil {
		return "", errors.Join(err, fetchErr)
	}
	backupBranch, writeErr := c.repo.WriteBackupBranch(ctx, c.member, result.BackupCommit)
	return backupBranch, errors.Join(err, writeErr)
}

// Sync is worktree.Repo.Sync.
func (c *Client) Sync(ctx context.Context) error {
	tip, err := c.offerTip(ctx)
	if err != nil {
		return err
	}
	return c.peer.Invoke(ctx, "Sync", tip)
}

// Snapshot is worktree.Repo.Snapshot.
func (c *Client) Snapshot(ctx context.Context, message string) (worktree.Snapshot, error) {
	tip, err := c.offerTip(ctx)
	if err != nil {
		return worktree.Snapshot{}, err
	}
	result, err := c.peer.Call[SnapshotResult](ctx, "Snapshot", tip, message)
	if err != nil {
		return worktree.Snapshot{}, err
	}
	snapshot := result.Snapshot
	snapshot.Note = truncateOutput(snapshot.Note)
	if result.Conflict != nil {
		if !c.repo.HasCommit(ctx, snapshot.PreviousBase) {
			snapshot.PreviousBase = ""
		}
		return worktree.Snapshot{PreviousBase: snapshot.PreviousBase}, result.Conflict
	}
	if err := c.fetch(ctx, snapshot.Commit); err != nil {
		return worktree.Snapshot{}, err
	}
	if err := c.repo.CheckSnapshot(ctx, snapshot); err != nil {
		return worktree.Snapshot{}, err
	}
	return snapshot, nil
}

// Reset is worktree.Repo.Reset.
func (c *Client) Reset(ctx context.Context, snapshotCommit, mergedCommit string) error {
	if err := c.offer(ctx, []string{mergedCommit}); err != nil {
		return err
	}
	if err := c.peer.Invoke(ctx, "Reset", snapshotCommit, mergedCommit); err != nil {
		return err
	}
	savedCommit, err := c.repo.ReadMemberBranch(ctx, c.member)
	if savedCommit == "" {
		return err
	}
	return c.SaveWork(ctx) // or a new host would restore changes that have been merged
}

// SaveWork sets the member's branch in the project's repository to the state of its worktree.
func (c *Client) SaveWork(ctx context.Context) error {
	commit, err := c.peer.Call[string](ctx, "CommitUnfinishedWork")
	if commit == "" || err != nil {
		return err
	}
	savedCommit, err := c.repo.ReadMemberBranch(ctx, c.member)
	if savedCommit == commit || err != nil {
		return err
	}
	knownCommits := []string{savedCommit}
	if savedCommit == "" {
		if c.repo.IsOnIntegrationBranch(ctx, commit) { // it has no work of its own, and needs no branch
			return nil
		}
		knownCommits = nil
	}
	if err := c.fetch(ctx, commit, knownCommits...); err != nil {
		return err
	}
	return c.repo.WriteMemberBranch(ctx, c.member, commit)
}

// RemoveIfClean removes the worktree from the host, unless it has work of its own.
func (c *Client) RemoveIfClean(ctx context.Context) error {
	tip, err := c.offerTip(ctx)
	if err != nil {
		return err
	}
	return c.peer.Invoke(ctx, "RemoveIfClean", tip)
}

// GetWorktreeDir returns the worktree's path on the host.
func (c *Client) GetWorktreeDir(ctx context.Context) (string, error) {
	return c.peer.Call[string](ctx, "GetWorktreeDir")
}

// RunCommand is hookexec.Run on the host.
func (c *Client) RunCommand(ctx context.Context, command Command) hookexec.Result {
	result, err := c.peer.Call[CommandResult](ctx, "RunCommand", command)
	if err != nil {
		return hookexec.Result{ExitCode: -1, Err: fmt.Errorf("it could not run on the host of %s: %w", c.member, err)}
	}
	return result.convert()
}
