package service_test

import (
	"slices"
	"testing"

	"teams/internal/identity"
	"teams/internal/service"
	"teams/internal/teamtest"
	"teams/team"
)

var (
	user   = identity.User()
	system = identity.System()
	lead   = identity.Member(team.DefaultLeadName)
	ann    = identity.Member("ann")
	bob    = identity.Member("bob")
)

// fixture is a live team with the members ann and bob. No member has a process.
type fixture struct {
	*service.Service
	t        *testing.T
	roster   *team.Roster
	creation *service.Creation
}

func newFixture(t *testing.T, configure ...func(*team.Roster)) *fixture {
	t.Helper()
	spec := teamtest.NewSpec(t, ann.Name, bob.Name)
	for _, apply := range configure {
		apply(&spec.Roster)
	}
	creation, err := service.CreateTeam(t.Context(), user, spec)
	teamtest.RequireNoError(t, err)
	t.Cleanup(creation.Lease.Release)
	queueErr := make(chan error)
	go func() { queueErr <- creation.Service.RunMergeQueue(t.Context(), system) }()
	t.Cleanup(func() { teamtest.RequireNoError(t, <-queueErr) })
	return &fixture{Service: creation.Service, t: t, roster: &spec.Roster, creation: creation}
}

// startMembers holds each member's lease and publishes state, as its supervisor would.
func (f *fixture) startMembers(state team.State, members ...identity.Caller) {
	t := f.t
	for _, member := range members {
		lease, err := f.Store().Leases().AcquireMember(t.Context(), member.Name)
		teamtest.RequireNoError(t, err)
		t.Cleanup(lease.Release)
		teamtest.RequireNoError(t, f.Store().Statuses().Write(member.Name, team.Status{}, team.Status{Generation: 1, State: state}))
	}
}

func (f *fixture) addTasks(specs ...team.TaskSpec) {
	_, err := f.CreateTasks(f.t.Context(), user, specs)
	teamtest.RequireNoError(f.t, err)
}

func (f *fixture) claim(caller identity.Caller, taskID string) *team.Assignment {
	f.t.Helper()
	assignment, err := f.ClaimTask(f.t.Context(), caller, taskID)
	teamtest.RequireNoError(f.t, err)
	return assignment
}

func (f *fixture) complete(caller identity.Caller, taskID string) (team.UpdateResult, error) {
	return f.UpdateTask(f.t.Context(), caller, taskID, team.TaskPatch{Status: "completed", Result: new("Result " + taskID)})
}

func (f *fixture) getTask(taskID string) *team.Task {
	assignment, err := f.GetTask(f.t.Context(), user, taskID)
	teamtest.RequireNoError(f.t, err)
	return assignment.Task
}

// readInbox acknowledges the caller's messages, and returns their text.
func (f *fixture) readInbox(caller identity.Caller) (text string) {
	_, err := f.ReceiveMessages(f.t.Context(), caller, func(messages []team.Message) error {
		for _, message := range messages {
			text += message.Text + "\n"
		}
		return nil
	})
	teamtest.RequireNoError(f.t, err)
	return text
}

func (f *fixture) getMemberView(caller identity.Caller) team.MemberView {
	view, err := f.GetView(f.t.Context(), user)
	teamtest.RequireNoError(f.t, err)
	return view.Members[slices.IndexFunc(view.Members, func(member team.MemberView) bool { return member.Name == caller.Name })]
}

// getError discards the first result of a call.
func getError[T any](_ T, err error) error { return err }
