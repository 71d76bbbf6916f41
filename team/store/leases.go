package store

import (
	"context"
	"errors"
	"time"

	"teams/internal/logging"
)

const (
	teamLease       = "live"
	controllerLease = "keeper"
)

// Leases are the locks that processes hold for as long as they have a role in the team.
type Leases struct{ store *Store }

// Leases returns the team's leases.
func (s *Store) Leases() Leases { return Leases{s} }

func (l Leases) acquire(ctx context.Context, name string, mode lockMode) (*Lease, error) {
	return acquireLock(ctx, l.store.getLockPath(name), mode)
}

// AcquireTeam keeps the team live. Any number of processes can hold this lease.
func (l Leases) AcquireTeam(ctx context.Context) (*Lease, error) {
	return l.acquire(ctx, teamLease, shared)
}

// AcquireController blocks until the caller is the team's only controller.
func (l Leases) AcquireController(ctx context.Context) (*Lease, error) {
	return l.acquire(ctx, controllerLease, exclusive)
}

// AcquireMember blocks until the caller is the only supervisor of member.
func (l Leases) AcquireMember(ctx context.Context, member string) (*Lease, error) {
	return l.acquire(ctx, "member@"+member, exclusive)
}

// AcquireWorktree blocks until the caller is the only process that runs git in member's worktree.
func (l Leases) AcquireWorktree(ctx context.Context, member string) (*Lease, error) {
	return l.acquire(ctx, "worktree@"+member, exclusive)
}

// AcquireInboxReader blocks until the caller is the only reader of owner's inbox. Senders do not wait for it.
func (l Leases) AcquireInboxReader(ctx context.Context, owner string) (*Lease, error) {
	return l.acquire(ctx, "reader@"+owner, exclusive)
}

// TryAcquireDialogs makes the caller the only process that shows approval dialogs
// in member's TUI. It returns nil if another process has that lease.
func (l Leases) TryAcquireDialogs(member string) *Lease {
	lease, err := tryLock(l.store.getLockPath("dialogs@"+member), exclusive)
	logging.WarnOnError(err, "acquire dialog lease", "member", member)
	return lease
}

// IsSupervisorRunning reports whether a process holds member's lease.
func (l Leases) IsSupervisorRunning(member string) bool {
	lease, err := tryLock(l.store.getLockPath("member@"+member), shared)
	if lease != nil {
		lease.Release()
		return false
	}
	logging.DebugOnError(err, "probe member lease", "member", member)
	return err == nil
}

// WaitForSupervisorExit blocks until no process holds member's lease.
func (l Leases) WaitForSupervisorExit(ctx context.Context, member string) error {
	return l.waitForRelease(ctx, "member@"+member)
}

func (l Leases) waitForRelease(ctx context.Context, name string) error {
	lease, err := l.acquire(ctx, name, shared)
	if err == nil {
		lease.Release()
	}
	return err
}

// WaitUntilNotLive blocks until every process of the team has exited or was killed.
func (l Leases) WaitUntilNotLive(ctx context.Context) error {
	// Waiting for the team lease itself would make the waiter appear live for a
	// moment. A live team lacks a controller only while it starts, elects or ends.
	const electionDelay = 50 * time.Millisecond
	for l.store.IsLive(ctx) {
		if err := l.waitForRelease(ctx, controllerLease); err != nil {
			return err
		}
		select {
		case <-time.After(electionDelay):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// errLive is the result of whileNotLive for a live team.
var errLive = errors.New("the team is live")

// IsLive reports whether any process holds the team lease. It returns true if the
// wait for the roster lock ends first, since a process holds that lock.
func (s *Store) IsLive(ctx context.Context) bool {
	err := s.whileNotLive(ctx, func() error { return nil })
	if err == nil || errors.Is(err, errLive) {
		return err != nil
	}
	logging.DebugOnError(err, "probe team lease")
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)
}

// whileNotLive runs work under the roster lock, or returns errLive. Every probe
// of the team lease holds that lock, so one probe never sees another as live.
func (s *Store) whileNotLive(ctx context.Context, work func() error) error {
	return s.withLock(ctx, rosterLock, func() error {
		lease, err := tryLock(s.getLockPath(teamLease), exclusive)
		if err != nil {
			return err
		}
		if lease == nil {
			return errLive
		}
		lease.Release()
		return work()
	})
}
