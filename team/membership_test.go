package team_test

import (
	"fmt"
	"strings"
	"testing"

	"teams/internal/errkind"
	"teams/internal/teamtest"
	"teams/team"
)

func acceptMember(*team.Roster, *team.Member) error { return nil }

func buildStatuses(roster *team.Roster, state team.State) team.Statuses {
	statuses := team.Statuses{}
	for _, member := range roster.Members {
		statuses[member.Name] = team.ObservedStatus{Status: team.Status{State: state, ExitHandled: true}, SupervisorRunning: state.IsRunning()}
	}
	return statuses
}

func TestMemberLimit(t *testing.T) {
	roster := teamtest.NewRoster(t)
	for index := 1; index < team.MaxMembers; index++ {
		teamtest.RequireNoError(t, roster.AddMember(team.Member{Name: fmt.Sprint("m", index)}))
	}
	teamtest.RequireError(t, roster.AddMember(team.Member{Name: "extra"}), errkind.Usage, fmt.Sprint(team.MaxMembers, " members"))
}

func TestSpawnRejections(t *testing.T) {
	const lead = team.DefaultLeadName
	for substring, test := range map[string]struct {
		actor   string
		members []team.Member
		kind    errkind.Kind
	}{
		"members with maySpawn":     {"ann", []team.Member{{Name: "new"}}, errkind.Denied},
		"the limit is 8":            {lead, make([]team.Member, 7), errkind.Usage},
		`a member named "ann"`:      {lead, []team.Member{{Name: "Ann"}}, errkind.Usage},
		`a member named "new"`:      {lead, []team.Member{{Name: "new"}, {Name: "New"}}, errkind.Usage},
		"a command or an":           {lead, []team.Member{{Name: "new", Command: []string{"sh"}}}, errkind.Denied},
		"outside the project":       {lead, []team.Member{{Name: "new", Dir: "/"}}, errkind.Denied},
		"there is no directory":     {lead, []team.Member{{Name: "new", Dir: "missing"}}, errkind.Usage},
		"only the user can grant":   {lead, []team.Member{{Name: "new", Permission: team.Bypass}}, errkind.Denied},
		"a worktree cannot contain": {team.User, []team.Member{{Name: "new", Dir: "/", Worktree: true}}, errkind.Usage},
	} {
		roster := teamtest.NewRoster(t, "ann")
		_, err := roster.Spawn(test.actor, test.members, buildStatuses(roster, team.Idle), acceptMember)
		teamtest.RequireError(t, err, test.kind, substring)
	}
}

func TestHelperInheritsTheLessPermissiveModeAndStopsWithItsParent(t *testing.T) {
	roster := teamtest.NewRoster(t, "ann", "bob")
	roster.FindMember(roster.Lead).Permission = team.Auto
	roster.FindMember("ann").Permission = team.AcceptEdits
	roster.FindMember("ann").MaySpawn = true
	spawned, err := roster.Spawn("ann", []team.Member{{Name: "helper"}}, buildStatuses(roster, team.Idle), acceptMember)
	teamtest.RequireNoError(t, err)
	teamtest.RequireEqual(t, spawned[0].Permission, team.AcceptEdits)
	teamtest.RequireEqual(t, spawned[0].AssignedOnly, true)
	teamtest.RequireEqual(t, roster.EscalationTarget("helper"), "ann")

	_, _, err = roster.RequestStop("bob", "ann")
	teamtest.RequireError(t, err, errkind.Denied, "only the lead and the user")
	_, _, err = roster.RequestStop(roster.Lead, "lead")
	teamtest.RequireError(t, err, errkind.Denied, "only the user")
	names, events, err := roster.RequestStop(roster.Lead, "@Ann")
	teamtest.RequireNoError(t, err)
	teamtest.RequireEqual(t, strings.Join(names, ","), "ann,helper")
	teamtest.RequireEqual(t, len(events), 2)
	recipients, err := roster.ResolveRecipients("bob", "ALL")
	teamtest.RequireNoError(t, err)
	teamtest.RequireEqual(t, strings.Join(recipients, ","), roster.Lead)
}

func TestSpawnRestartsOrReplacesAStoppedMember(t *testing.T) {
	roster := teamtest.NewRoster(t, "ann", "bob")
	statuses := buildStatuses(roster, team.Stopped)
	statuses["ann"] = team.ObservedStatus{Status: team.Status{State: team.Stopped, SessionID: "session"}}
	_, err := roster.Spawn(team.User, []team.Member{{Name: "ann", Model: "opus"}}, statuses, acceptMember)
	teamtest.RequireError(t, err, errkind.Usage, "earlier configuration")
	spawned, err := roster.Spawn(team.User, []team.Member{{Name: "ann", Brief: "New"}, {Name: "bob", Model: "opus"}}, statuses, acceptMember)
	teamtest.RequireNoError(t, err)
	teamtest.RequireEqual(t, fmt.Sprint(spawned[0].Generation, spawned[0].Brief, spawned[1].Generation, spawned[1].Model), "2New2opus")
}

func TestTransferLead(t *testing.T) {
	roster := teamtest.NewRoster(t, "ann", "bob")
	roster.FindMember("bob").Permission = team.Bypass
	statuses := buildStatuses(roster, team.Idle)
	_, err := roster.TransferLead("ann", "ann", statuses)
	teamtest.RequireError(t, err, errkind.Denied, "only the lead and the user")
	_, err = roster.TransferLead(roster.Lead, "bob", statuses)
	teamtest.RequireError(t, err, errkind.Denied, "wider permissions")
	_, err = roster.TransferLead(team.User, "ann", buildStatuses(roster, team.Failed))
	teamtest.RequireError(t, err, errkind.Denied, "is failed")
	events, err := roster.TransferLead(roster.Lead, "ann", statuses)
	teamtest.RequireNoError(t, err)
	teamtest.RequireEqual(t, events[0].String(), "ann is the lead")
	teamtest.RequireEqual(t, roster.Lead, "ann")
}

func TestObserveStatus(t *testing.T) {
	working := team.Status{Generation: 1, State: team.Working}
	teamtest.RequireEqual(t, team.ObserveStatus(team.Member{Generation: 1}, working, true).State, team.Working)
	teamtest.RequireEqual(t, team.ObserveStatus(team.Member{Generation: 1}, working, false).State, team.Failed)
	teamtest.RequireEqual(t, team.ObserveStatus(team.Member{Generation: 2}, working, false).State, team.Starting)
	teamtest.RequireEqual(t, team.ObserveStatus(team.Member{Generation: 1, StopRequested: true}, working, false).State, team.Stopped)
}
