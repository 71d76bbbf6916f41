// Package service implements every operation on a team, for the CLI, the MCP
// server and the supervisors alike. Each operation takes an identity.Caller and
// authorizes it, applies the rules of package team, and stores the result.
//
// Hooks, checks and git run under no lock that another member needs.
package service

import (
	"context"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/team"
	"teams/team/store"
)

// Service operates on one team. It is safe for concurrent use and caches nothing.
type Service struct {
	store *store.Store
}

// New returns the service for the team in teamStore.
func New(teamStore *store.Store) *Service { return &Service{store: teamStore} }

// Store returns the team's store, for leases, subscriptions and statuses.
func (s *Service) Store() *store.Store { return s.store }

// Name returns the team's name.
func (s *Service) Name() string { return s.store.Name }

// requireSystem returns a Denied error that names action, unless caller is the
// launcher, the controller or a supervisor.
func requireSystem(caller identity.Caller, action string) error {
	if caller.Name != team.System {
		return errkind.Denied.Errorf("%s cannot %s: only the team's own processes can", caller.Name, action)
	}
	return nil
}

// authorizeParticipant returns a Denied error unless caller is the user, the system or a member of roster.
func authorizeParticipant(roster *team.Roster, caller identity.Caller) error {
	if caller.IsUser() || caller.Name == team.System || roster.FindMember(caller.Name) != nil {
		return nil
	}
	return errkind.Denied.Errorf("%.80q is not a member of this team", caller.Name)
}

// readRosterFor returns the roster of an open team in which caller participates.
func (s *Service) readRosterFor(caller identity.Caller) (*team.Roster, error) {
	roster, err := s.store.ReadOpenRoster()
	if err != nil {
		return nil, err
	}
	return roster, authorizeParticipant(roster, caller)
}

// readRosterForEditor is readRosterFor, but the user may also edit the tasks of an ended team.
func (s *Service) readRosterForEditor(caller identity.Caller) (*team.Roster, error) {
	if caller.IsUser() {
		return s.store.ReadRoster()
	}
	return s.readRosterFor(caller)
}

// readRosterForWorker is readRosterFor for a caller that claims or completes a
// task, which a process that has outlived its member must not do.
func (s *Service) readRosterForWorker(caller identity.Caller) (*team.Roster, error) {
	roster, err := s.readRosterFor(caller)
	if err != nil {
		return nil, err
	}
	if member := roster.FindMember(caller.Name); member != nil {
		if status := s.store.Statuses().Observe(*member); !status.SupervisorRunning && !status.StartPending {
			return nil, errkind.Denied.Errorf("%s is %s, and its tasks have been released", caller.Name, status.State)
		}
	}
	return roster, nil
}

// notify sends a notice about a change that has been stored, so it outlasts ctx and a failure is only logged.
func (s *Service) notify(ctx context.Context, recipient, text string) {
	err := s.store.Inbox(recipient).AppendNotice(context.WithoutCancel(ctx), team.Message{Text: text})
	logging.WarnOnError(err, "send notice", "recipient", recipient)
}

// ReportWarning records a problem that stops nothing in the journal, and sends it to the user.
func (s *Service) ReportWarning(ctx context.Context, caller identity.Caller, text string) {
	if err := requireSystem(caller, "report a warning"); err != nil {
		logging.WarnOnError(err, "report warning")
		return
	}
	s.store.ReportWarning(ctx, text)
}
