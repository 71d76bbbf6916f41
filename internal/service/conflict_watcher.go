package service

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"

	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/worktree"
	"teams/team"
	"teams/team/store"
)

const (
	// minConflictScanDelay merges a burst of file changes into one scan.
	minConflictScanDelay = 300 * time.Millisecond
	// conflictScanDelayFactor times the duration of a scan is the delay before the next, which bounds their share of a CPU.
	conflictScanDelayFactor = 10
	maxConflictScanDelay    = 30 * time.Second
)

// watchedWorktree is the conflict watcher's state for one member.
type watchedWorktree struct {
	member     string
	generation int
	pending    worktree.PendingFiles
	// isStale means that a file has changed since pending was read.
	isStale bool
	// needsWalk means that it can have directories that are not watched yet.
	needsWalk bool
	// isPartlyWatched means that it exceeds the system's limits, so it is also scanned after its member's activity.
	isPartlyWatched bool
	lastActiveAt    time.Time
}

type conflictWatcher struct {
	*Service

	repo      worktree.Repo
	files     *fsnotify.Watcher
	worktrees map[string]*watchedWorktree // by directory
}

// WatchConflicts warns each two members whose pending changes conflict, until ctx is cancelled.
// Any number of processes may call it, of which one at a time is active.
func (s *Service) WatchConflicts(ctx context.Context, caller identity.Caller, roster *team.Roster) error {
	if err := requireSystem(caller, "watch the worktrees"); err != nil {
		return err
	}
	lease, err := s.store.Leases().AcquireConflictWatcher(ctx)
	if err != nil {
		return err
	}
	defer lease.Release()
	subscription, err := s.store.Subscribe(store.TopicStatus)
	if err != nil {
		return err
	}
	defer subscription.Close()
	files, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	defer files.Close()
	watcher := &conflictWatcher{Service: s, repo: s.Repo(roster), files: files, worktrees: map[string]*watchedWorktree{}}
	watcher.runLoop(ctx, subscription.C)
	return nil
}

func (w *conflictWatcher) runLoop(ctx context.Context, statusChanges <-chan struct{}) {
	delay := minConflictScanDelay
	scanDue := time.After(delay) // nil while no scan is scheduled
	for {
		select {
		case <-ctx.Done():
			return
		case <-statusChanges:
		case event := <-w.files.Events:
			worktreeDir, hasNewDirectory := w.repo.ParseWatchEvent(event)
			watched := w.worktrees[worktreeDir]
			if watched == nil {
				continue
			}
			watched.isStale = true
			watched.needsWalk = watched.needsWalk || hasNewDirectory
		case err := <-w.files.Errors:
			logging.DebugOnError(err, "watch worktrees")
			clear(w.worktrees) // events were lost
		case <-scanDue:
			startTime := time.Now()
			logging.DebugOnError(w.scanWorktrees(ctx), "scan worktrees for conflicts")
			delay = min(max(conflictScanDelayFactor*time.Since(startTime), minConflictScanDelay), maxConflictScanDelay)
			scanDue = nil
			continue
		}
		if scanDue == nil {
			scanDue = time.After(delay)
		}
	}
}

// updateMembers sets w.worktrees to the worktrees of the running local members.
func (w *conflictWatcher) updateMembers() error {
	roster, err := w.store.ReadRoster()
	if err != nil {
		return err
	}
	for _, member := range roster.Members {
		dir := w.repo.WorktreeDir(member.Name)
		if !member.Worktree || member.IsRemote() || member.StopRequested || !w.repo.IsWorktreeReady(member.Name) {
			delete(w.worktrees, dir)
			continue
		}
		watched := w.worktrees[dir]
		if watched == nil || watched.generation != member.Generation {
			watched = &watchedWorktree{member: member.Name, generation: member.Generation, isStale: true, needsWalk: true}
			w.worktrees[dir] = watched
		}
		if watched.isPartlyWatched {
			lastActiveAt := w.store.Statuses().Read(member.Name).LastActiveAt
			watched.isStale = watched.isStale || !lastActiveAt.Equal(watched.lastActiveAt)
			watched.lastActiveAt = lastActiveAt
		}
	}
	return nil
}

// scanWorktrees compares each worktree whose files have changed with every other.
func (w *conflictWatcher) scanWorktrees(ctx context.Context) error {
	if err := w.updateMembers(); err != nil || len(w.worktrees) < 2 {
		return err
	}
	var worktrees []*watchedWorktree
	hasChanged := map[*watchedWorktree]bool{}
	for _, dir := range slices.Sorted(maps.Keys(w.worktrees)) {
		watched := w.worktrees[dir]
		worktrees = append(worktrees, watched)
		if watched.isStale {
			hasChanged[watched] = true
			w.refreshWorktree(ctx, watched)
		}
	}
	for index, first := range worktrees {
		for _, second := range worktrees[index+1:] {
			if hasChanged[first] || hasChanged[second] {
				logging.DebugOnError(w.warnOfConflicts(ctx, first, second, hasChanged), "compare worktrees")
			}
		}
	}
	return nil
}

func (w *conflictWatcher) refreshWorktree(ctx context.Context, watched *watchedWorktree) {
	watched.isStale = false
	if watched.needsWalk {
		watched.needsWalk = false
		isComplete, err := w.repo.WatchWorktree(ctx, w.files, watched.member)
		logging.DebugOnError(err, "watch worktree", "member", watched.member)
		watched.isPartlyWatched = !isComplete
	}
	pending, err := w.repo.ReadPendingFiles(ctx, watched.member)
	logging.DebugOnError(err, "read pending changes", "member", watched.member)
	watched.pending = pending
}

// warnOfConflicts notifies both members of the conflicting files of which they have not been notified.
func (w *conflictWatcher) warnOfConflicts(ctx context.Context, first, second *watchedWorktree, isFresh map[*watchedWorktree]bool) error {
	files, err := w.repo.ListConflicts(ctx, first.pending, second.pending)
	if len(files) == 0 || err != nil {
		return err
	}
	for _, watched := range []*watchedWorktree{first, second} {
		if !isFresh[watched] { // its changes can have been merged since, which modifies none of its files
			isFresh[watched] = true
			w.refreshWorktree(ctx, watched)
			return w.warnOfConflicts(ctx, first, second, isFresh)
		}
	}
	pairKey, err := readTasks(ctx, w.Service, func(list *team.TaskList) (string, error) {
		return buildWorkKey(list, first.member) + " " + buildWorkKey(list, second.member), nil
	})
	if err != nil {
		return err
	}
	files, err = w.store.RunState().RecordConflictWarning(ctx, pairKey, files)
	if len(files) == 0 || err != nil {
		return err
	}
	w.sendConflictWarning(ctx, first.member, second.member, files)
	w.sendConflictWarning(ctx, second.member, first.member, files)
	return nil
}

// buildWorkKey identifies the pending changes of member. It changes when member completes a task.
func buildWorkKey(list *team.TaskList, member string) string {
	completedCount := 0
	for _, summary := range list.Summaries {
		if summary.Owner == member && summary.Status == team.Completed {
			completedCount++
		}
	}
	return fmt.Sprintf("%s/%d", member, completedCount)
}

// sendConflictWarning does not wake an idle recipient, which gets the warning with its next message.
func (w *conflictWatcher) sendConflictWarning(ctx context.Context, recipient, otherMember string, files []string) {
	state := w.store.Statuses().Read(recipient).State
	notice := team.Message{
		Text: fmt.Sprintf("Your uncommitted changes conflict with those of %s in %s. Whoever completes second must resolve "+
			"the conflict; `teams diff %[1]s` shows theirs.", otherMember, worktree.FormatFileList(files)),
		Deferred: state != team.Working && state != team.Waiting,
	}
	logging.WarnOnError(w.store.Inbox(recipient).AppendNotice(ctx, notice), "send conflict warning", "recipient", recipient)
}
