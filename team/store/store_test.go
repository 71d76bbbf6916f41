package store_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"teams/internal/errkind"
	"teams/internal/teamtest"
	"teams/team"
	"teams/team/store"
)

func createTeam(t *testing.T, tasks ...team.TaskSpec) *store.Creation {
	t.Helper()
	spec := teamtest.NewSpec(t, "ann", "bob")
	spec.Tasks = tasks
	creation, err := store.Create(t.Context(), spec)
	teamtest.RequireNoError(t, err)
	t.Cleanup(creation.Lease.Release)
	return creation
}

func closeTeam(t *testing.T, creation *store.Creation) {
	t.Helper()
	creation.Lease.Release()
	closed, err := creation.Store.CloseIfDead(t.Context(), func(*team.Roster) {})
	teamtest.RequireNoError(t, err)
	teamtest.RequireEqual(t, closed, true)
}

func TestCloseAndReopenPreserveMessages(t *testing.T) {
	creation := createTeam(t)
	teamStore, ctx := creation.Store, t.Context()
	teamtest.RequireNoError(t, send(t, teamStore, "ann", "For later"))
	teamStore.ReportWarning(ctx, "A warning")
	teamtest.RequireNoError(t, teamStore.WriteClaudeConfig(ctx))
	_, _, err := teamStore.Reopen(ctx, team.Run{})
	teamtest.RequireError(t, err, errkind.Denied, "already running")

	closeTeam(t, creation)
	teamtest.RequireNoError(t, teamStore.Leases().WaitUntilNotLive(ctx))
	teamtest.RequireEqual(t, teamStore.IsOpen(), false)
	teamtest.RequireError(t, send(t, teamStore, "ann", "Too late"), errkind.NotFound, "has ended")
	teamtest.RequireEqual(t, listTexts(t, teamStore, team.User), "A warning")

	roster, lease, err := teamStore.Reopen(ctx, team.Run{})
	teamtest.RequireNoError(t, err)
	defer lease.Release()
	teamtest.RequireEqual(t, roster.FindMember("ann").Generation, 2)
	teamtest.RequireEqual(t, listTexts(t, teamStore, "ann"), "For later")
	found, err := store.FindLive(ctx, roster.Project)
	teamtest.RequireNoError(t, err)
	teamtest.RequireEqual(t, found.Name, teamtest.TeamName)
}

func TestNameOfAFinishedTeamIsReusedAndRestored(t *testing.T) {
	first := createTeam(t)
	spec := &team.Spec{Name: teamtest.TeamName, Roster: *teamtest.NewRoster(t)}
	_, err := store.ResolveName(t.Context(), spec)
	teamtest.RequireError(t, err, errkind.Denied, "already running")
	closeTeam(t, first)
	second, err := store.Create(t.Context(), spec)
	teamtest.RequireNoError(t, err)
	_, err = store.Open(teamtest.TeamName + "-1")
	teamtest.RequireNoError(t, err)

	second.Lease.Release()
	teamtest.RequireNoError(t, second.Store.Delete())
	teamtest.RequireNoError(t, second.RestoreArchivedName(t.Context()))
	stores, err := store.ListAll()
	teamtest.RequireNoError(t, err)
	teamtest.RequireEqual(t, fmt.Sprint(len(stores), stores[0].Name), "1"+teamtest.TeamName)
}

func TestNameOfAnUnfinishedTeamIsRejected(t *testing.T) {
	closeTeam(t, createTeam(t, team.TaskSpec{Subject: "Open"}))
	_, err := store.ResolveName(t.Context(), &team.Spec{Name: teamtest.TeamName})
	teamtest.RequireError(t, err, errkind.Denied, "unfinished work")
	name, err := store.ResolveName(t.Context(), &team.Spec{Roster: team.Roster{Project: "/src/" + teamtest.TeamName}})
	teamtest.RequireNoError(t, err)
	teamtest.RequireEqual(t, name, teamtest.TeamName+"-2")
}

func TestLockWaitHonoursItsDeadlineAndNamesTheHolder(t *testing.T) {
	teamStore := createTeam(t, team.TaskSpec{Subject: "Open"}).Store
	holder := flock.New(filepath.Join(teamStore.Dir(), "locks", "tasks"))
	teamtest.RequireNoError(t, holder.Lock())
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	noChange := func(*team.TaskList) error { return nil }
	teamtest.RequireError(t, teamStore.Tasks().Update(ctx, noChange), errkind.Timeout, fmt.Sprint("held by process ", os.Getpid()))
	teamtest.RequireNoError(t, teamStore.Tasks().Read(ctx, noChange))
	teamtest.RequireNoError(t, holder.Close())
	teamtest.RequireNoError(t, teamStore.Tasks().Update(t.Context(), noChange)) // the abandoned wait did not keep the lock
}

func TestStatusIsCheckedAgainstTheLease(t *testing.T) {
	teamStore := createTeam(t).Store
	member := team.Member{Name: "ann", Generation: 1}
	subscription, err := teamStore.Subscribe(store.TopicStatus)
	teamtest.RequireNoError(t, err)
	defer subscription.Close()
	lease, err := teamStore.Leases().AcquireMember(t.Context(), "ann")
	teamtest.RequireNoError(t, err)
	idle := team.Status{Generation: 1, State: team.Idle, SessionID: "session"}
	teamtest.RequireNoError(t, teamStore.Statuses().Write("ann", team.Status{}, idle))
	<-subscription.C
	teamtest.RequireEqual(t, teamStore.Statuses().Observe(member).State, team.Idle)
	lease.Release()
	teamtest.RequireNoError(t, teamStore.Leases().WaitForSupervisorExit(t.Context(), "ann"))
	teamtest.RequireEqual(t, teamStore.Statuses().Observe(member).State, team.Failed)

	teamtest.WriteOldFile(t, filepath.Join(teamStore.Dir(), "members", "ann.json"), "")
	teamtest.RequireEqual(t, teamStore.Statuses().Read("ann").SessionID, "session")
}

func TestNewerFormatIsRejected(t *testing.T) {
	teamStore := createTeam(t).Store
	teamtest.RequireNoError(t, teamStore.UpdateRoster(t.Context(), func(roster *team.Roster) ([]team.Event, error) {
		roster.Format++
		return []team.Event{{Kind: team.Warning}}, nil
	}))
	_, err := teamStore.ReadRoster()
	teamtest.RequireError(t, err, errkind.Failed, "upgrade teams")
}

func TestApprovalIDsAreNotReused(t *testing.T) {
	approvals := createTeam(t).Store.Approvals()
	for _, expectedID := range []string{"1", "2"} {
		request, err := approvals.Add(t.Context(), team.ApprovalRequest{Member: "ann"})
		teamtest.RequireNoError(t, err)
		request.Response = &team.ApprovalResponse{Allow: true}
		teamtest.RequireNoError(t, approvals.Update(t.Context(), func() (team.ApprovalRequest, error) { return request, nil }))
		teamtest.RequireEqual(t, approvals.List()[0].ID, expectedID)
		removed, err := approvals.Remove(t.Context(), request.ID)
		teamtest.RequireNoError(t, err)
		teamtest.RequireEqual(t, removed.Response.Allow, true)
	}
}

func TestDenialCoversEveryPathToAFile(t *testing.T) {
	approvals := createTeam(t).Store.Approvals()
	directory := t.TempDir()
	teamtest.RequireNoError(t, os.Symlink("target", directory+"/link"))
	teamtest.RequireNoError(t, approvals.RecordDenial("edit "+directory+"/link"))
	teamtest.RequireEqual(t, approvals.WasDenied("edit "+directory+"/target"), true)
	teamtest.RequireEqual(t, approvals.WasDenied("edit "+directory+"/other"), false)
}

func TestRunStateIsResetIndependently(t *testing.T) {
	runState, ctx := createTeam(t).Store.RunState(), t.Context()
	for _, expectedCount := range []int{1, 2, 1} {
		count, err := runState.IncrementIdleHookBlocks(ctx, "ann")
		teamtest.RequireNoError(t, err)
		teamtest.RequireEqual(t, count, expectedCount)
		if count == 2 {
			runState.ResetIdleHookBlocks("ann")
		}
	}
	runState.RecordTurnReport("ann", "Done")
	teamtest.RequireEqual(t, runState.ConsumeTurnReport("ann"), team.TurnReport{Reported: true, Text: "Done"})
	teamtest.RequireEqual(t, runState.ConsumeTurnReport("ann"), team.TurnReport{})
}

func TestWaitTopicIsListedWhileSubscribed(t *testing.T) {
	teamStore := createTeam(t).Store
	subscription, err := teamStore.Subscribe(store.TopicTasks, store.TaskWaitTopic("ann"))
	teamtest.RequireNoError(t, err)
	teamtest.RequireEqual(t, teamStore.ListWaitTopics()[store.TaskWaitTopic("ann")], true)
	subscription.Close()
	teamtest.RequireEqual(t, len(teamStore.ListWaitTopics()), 0)
}
