package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"teams/internal/errkind"
	"teams/internal/pathutil"
	"teams/team"
)

// namesLock, in the state directory, is held while a team is created.
const namesLock = ".names"

// Creation is a team that has just been created.
type Creation struct {
	Store *Store
	// Lease keeps the team live until the caller releases it.
	Lease *Lease
	// archived is the finished team that had the name, if any.
	archived *Store
}

// ResolveName returns the name that Create would give the team. It writes nothing.
func ResolveName(ctx context.Context, spec *team.Spec) (string, error) {
	base, err := newFromEnv("")
	if err != nil {
		return "", err
	}
	// Without the lock, a partly created team would look like another program's.
	if lockPath := filepath.Join(base.stateDir, namesLock); pathutil.Exists(lockPath) {
		lease, err := acquireLock(ctx, lockPath, shared)
		if err != nil {
			return "", err
		}
		defer lease.Release()
	}
	store, err := base.selectName(ctx, spec)
	if err != nil {
		return "", err
	}
	return store.Name, nil
}

// selectName returns the store for spec. A name that the user chose may belong to a finished team.
func (s *Store) selectName(ctx context.Context, spec *team.Spec) (*Store, error) {
	if spec.Name == "" {
		if derived := s.withName(spec.DeriveName()); derived.isNameUnused() {
			return derived, nil
		}
		return s.findNumberedName(spec.DeriveName(), 2), nil
	}
	name, err := team.NormalizeName(spec.Name)
	if err != nil {
		return nil, err
	}
	store := s.withName(name)
	switch {
	case store.isNameUnused():
		return store, nil
	case !store.exists():
		return nil, errkind.Denied.Errorf(
			"the name %s belongs to a team that another program created in %s; choose another with --name", name, s.claudeDir)
	}
	return store, store.withStoredClaudeDir().checkFinished(ctx, spec.Roster.Project)
}

// checkFinished returns a Denied error if the team is live or has unfinished work.
func (s *Store) checkFinished(ctx context.Context, callerProject string) error {
	if s.IsLive(ctx) {
		return errkind.Denied.Errorf("team %s is already running; use `teams attach --team %[1]s`, or choose another --name", s.Name)
	}
	var counts team.TaskCounts
	err := s.Tasks().Read(ctx, func(list *team.TaskList) error {
		counts = list.Count()
		return nil
	})
	if err != nil || counts.Completed == counts.Total && !s.HasWorktreeDirectories() {
		return err
	}
	if roster, err := s.ReadRoster(); err == nil && roster.Project != callerProject {
		return errkind.Denied.Errorf(
			"team %s, of the project %s, has unfinished work; choose another --name, or run `teams resume --team %[1]s` there",
			s.Name, roster.Project)
	}
	return errkind.Denied.Errorf(
		"team %s has unfinished work; continue with `teams resume --team %[1]s`, delete it with `teams rm %[1]s`, or choose another --name",
		s.Name)
}

func (s *Store) isNameUnused() bool {
	return !s.exists() && !pathutil.Exists(s.getClaudeTeamDir()) && !pathutil.Exists(s.getTasksDir())
}

// findNumberedName returns the store for the first unused name PREFIX-N, with N from firstNumber.
func (s *Store) findNumberedName(prefix string, firstNumber int) *Store {
	const suffixBytes = 8
	prefix = strings.ToValidUTF8(prefix[:min(len(prefix), team.MaxNameBytes-suffixBytes)], "")
	for number := firstNumber; ; number++ {
		if store := s.withName(fmt.Sprintf("%s-%d", prefix, number)); store.isNameUnused() {
			return store
		}
	}
}

// Create writes the files of the team that spec describes, or none after an error.
// It sets the format, the run ID and the branch prefix in spec.Roster.
func Create(ctx context.Context, spec *team.Spec) (*Creation, error) {
	base, err := newFromEnv("")
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Join(base.stateDir, openMarkerDir), 0o700); err != nil {
		return nil, err
	}
	creation := new(Creation)
	err = base.withLockAt(ctx, filepath.Join(base.stateDir, namesLock), exclusive, func() error {
		creation.Store, err = base.selectName(ctx, spec)
		if err != nil {
			return err
		}
		if creation.Store.exists() {
			finished := creation.Store.withStoredClaudeDir()
			creation.archived = finished.findNumberedName(finished.Name, 1)
			if err := finished.rename(ctx, creation.archived.Name); err != nil {
				return err
			}
		}
		if err := creation.initialize(ctx, spec); err != nil {
			return errors.Join(err, creation.Store.Delete(), creation.RestoreArchivedName(ctx))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return creation, nil
}

// RestoreArchivedName returns the name to the finished team that had it, after
// the new team has failed to start and has been deleted.
func (c *Creation) RestoreArchivedName(ctx context.Context) error {
	if c.archived == nil || pathutil.Exists(c.Store.Dir()) {
		return nil
	}
	return c.archived.rename(ctx, c.Store.Name)
}

// rename moves a finished team to an unused name.
func (s *Store) rename(ctx context.Context, name string) error {
	target := s.withName(name)
	if pathutil.Exists(s.getTasksDir()) {
		if err := os.Rename(s.getTasksDir(), target.getTasksDir()); err != nil {
			return err
		}
	}
	if err := s.archiveInboxes(ctx); err != nil {
		return err
	}
	return os.Rename(s.Dir(), target.Dir())
}

func (c *Creation) initialize(ctx context.Context, spec *team.Spec) (err error) {
	roster := &spec.Roster
	roster.Run.Start()
	roster.Format = team.FormatVersion
	roster.CreatedAt = roster.Run.StartedAt
	roster.BranchPrefix = "teams/" + strings.ReplaceAll(c.Store.Name, ".", "-") + "-" + roster.Run.ID[:4]
	if spec.SelectBranchPrefix != nil {
		roster.BranchPrefix = spec.SelectBranchPrefix(roster.BranchPrefix)
	}
	if err := c.Store.createDirectories(); err != nil {
		return err
	}
	c.Lease, err = c.Store.Leases().AcquireTeam(ctx)
	if err != nil {
		return err
	}
	if err := c.Store.writeInitialState(ctx, spec); err != nil {
		c.Lease.Release()
		return err
	}
	return nil
}

func (s *Store) writeInitialState(ctx context.Context, spec *team.Spec) error {
	roster := &spec.Roster
	if err := writeJSON(volatile, s.getRosterPath(), roster); err != nil {
		return err
	}
	events := []team.Event{{Kind: team.TeamStarted, By: team.User, Text: roster.Goal}}
	for _, member := range roster.Members {
		events = append(events, team.Event{Kind: team.MemberJoined, By: team.User, Member: member.Name})
	}
	s.Journal().Append(events...)
	if err := s.CreateInboxes(roster.Members); err != nil {
		return err
	}
	if err := replaceFiles(volatile, s.Tasks().buildWatermark(0)); err != nil || len(spec.Tasks) == 0 {
		return err
	}
	return s.Tasks().Update(ctx, func(list *team.TaskList) error {
		_, err := list.Create(roster, team.User, spec.Tasks, list.ReserveIDs(len(spec.Tasks)))
		return err
	})
}

// createDirectories creates what a run needs, and marks the team as open.
func (s *Store) createDirectories() error {
	directories := []string{
		s.getPath("locks"), s.getPath(subscriptionsDir), s.RunDir(), s.getPath("members"),
		s.InboxDir(), s.getTasksDir(), filepath.Dir(s.getOpenMarkerPath()),
	}
	for _, directory := range directories {
		if err := os.MkdirAll(directory, 0o700); err != nil {
			return err
		}
	}
	removeFile(s.getPath("claude"))
	if err := os.Symlink(s.claudeDir, s.getPath("claude")); err != nil {
		return err
	}
	return os.WriteFile(s.getOpenMarkerPath(), nil, 0o600)
}
