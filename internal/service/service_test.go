package service_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/pathutil"
	"teams/internal/service"
	"teams/internal/teamtest"
	"teams/team"
)

func TestAMemberCannotPerformUserOrSystemOperations(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	_, _, reopenErr := f.ReopenTeam(ctx, lead, team.Run{})
	_, mergeErr := f.MergeIntegrationBranch(ctx, lead, service.MergeRequest{})
	for index, err := range []error{
		reopenErr,
		mergeErr,
		getError(service.CreateTeam(ctx, lead, &team.Spec{})),
		f.DeleteTeam(ctx, lead),
		getError(f.AnswerApproval(ctx, lead, "", team.ApprovalResponse{Allow: true})),
		getError(f.CloseIfDead(ctx, lead, nil)),
		f.RequestRestart(ctx, lead, ann.Name, 1),
		f.SendNotice(ctx, lead, ann.Name, "Forged"),
		getError(f.ReleaseMemberTasks(ctx, lead, ann.Name)),
		getError(f.DetectQuiescence(ctx, lead, f.roster)),
		getError(f.RemoveWorktreeIfClean(ctx, lead, f.roster, f.roster.Members[1])),
		f.PrepareWorktree(ctx, lead, f.roster, f.roster.Members[1]),
		f.EndRun(ctx, ann, team.Outcome{}),
		getError(f.SendMessage(ctx, identity.Caller{Name: ann.Name, IdentityMismatch: true}, bob.Name, "Hello")),
		getError(f.ClaimTask(ctx, identity.Member("stranger"), "")),
	} {
		if errkind.KindOf(err) != errkind.Denied {
			t.Errorf("operation %d: got %v, expected a denial", index, err)
		}
	}
}

func TestLifecycle(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	teamtest.RequireError(t, getError(service.ValidateSpec(ctx, &team.Spec{Name: f.Name()})), errkind.Denied, "already running")
	teamtest.RequireError(t, f.DeleteTeam(ctx, user), errkind.Denied, "is running")
	teamtest.RequireNoError(t, f.EndRun(ctx, lead, team.Outcome{Reason: "first"}))
	teamtest.RequireNoError(t, f.EndRun(ctx, user, team.Outcome{Reason: "second"}))
	teamtest.RequireError(t, getError(f.SpawnMembers(ctx, user, []team.Member{{Name: "late"}}, nil)), errkind.NotFound, "has ended")
	f.creation.Lease.Release()
	var reason string
	teamtest.RequireNoError(t, getError(f.CloseIfDead(ctx, system, func(roster *team.Roster) { reason = roster.Run.Outcome.Reason })))
	teamtest.RequireEqual(t, reason, "first")
	teamtest.RequireEqual(t, f.getMemberView(ann).State, team.Stopped)

	_, lease, err := f.ReopenTeam(ctx, user, team.Run{})
	teamtest.RequireNoError(t, err)
	lease.Release()
	teamtest.RequireNoError(t, f.DeleteTeam(ctx, user))
	teamtest.RequireEqual(t, pathutil.Exists(f.Store().Dir()), false)
}

func TestMembershipOperations(t *testing.T) {
	f, ctx := newFixture(t, func(roster *team.Roster) { roster.Members[0].Permission = team.AcceptEdits }), t.Context()
	teamtest.RequireEqual(t, f.GetPostPlanMode(ctx, ann), team.AcceptEdits)
	spawned, err := f.SpawnMembers(ctx, lead, []team.Member{{Name: "Cat"}}, func(*team.Roster, *team.Member) error { return nil })
	teamtest.RequireNoError(t, err)
	teamtest.RequireEqual(t, spawned[0].Permission, team.AcceptEdits)
	teamtest.RequireNoError(t, f.RequestRestart(ctx, system, "cat", 1))
	teamtest.RequireNoError(t, f.RequestRestart(ctx, system, "cat", 1)) // for a past generation, so it is ignored
	teamtest.RequireNoError(t, getError(f.RequestStop(ctx, lead, bob.Name)))
	teamtest.RequireNoError(t, getError(f.TransferLead(ctx, lead, ann.Name)))
	roster, err := f.Store().ReadRoster()
	teamtest.RequireNoError(t, err)
	teamtest.RequireEqual(t, fmt.Sprint(roster.Lead, roster.FindMember("cat").Generation, roster.FindMember("bob").StopRequested), "ann2 true")
	teamtest.RequireContains(t, f.readInbox(ann), "You are the lead")
	teamtest.RequireContains(t, f.readInbox(lead), "ann is the lead")
}

func TestBroadcastReportsEachInbox(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	entry := `{"from":"x","text":"y"}`
	teamtest.WriteOldFile(t, f.Store().InboxDir()+"/bob.json", "["+strings.Repeat(entry+",", team.MaxInboxMessages-1)+entry+"]")
	receipts, err := f.SendMessage(ctx, ann, "all", "Status")
	teamtest.RequireError(t, err, errkind.Usage, "not sent to bob: its inbox is full")
	teamtest.RequireEqual(t, fmt.Sprint(receipts), "[sent to team-lead]")
	teamtest.RequireEqual(t, f.ConsumeTurnReport(ctx, ann), team.TurnReport{Reported: true, Text: "Status"})
	teamtest.RequireEqual(t, f.ConsumeTurnReport(ctx, ann), team.TurnReport{})
	teamtest.RequireError(t, getError(f.SendMessage(ctx, ann, "lead", " ")), errkind.Usage, "empty")
}

func TestReplyLoopIsStoppedUntilTheUserWrites(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	loop := []identity.Caller{ann, bob, lead}
	var sender identity.Caller
	var err error
	for index := 0; err == nil && index < 200; index++ {
		sender = loop[index%3]
		_, err = f.SendMessage(ctx, sender, loop[(index+1)%3].Name, "Thanks")
	}
	teamtest.RequireError(t, err, errkind.Denied, "rate limit")
	teamtest.RequireEqual(t, strings.Count(f.readInbox(user), "rate limit"), 1)
	teamtest.RequireNoError(t, getError(f.SendMessage(ctx, user, ann.Name, "Continue")))
	teamtest.RequireNoError(t, getError(f.SendMessage(ctx, sender, ann.Name, "Thanks")))
}

func TestApprovalIsAnsweredByTheUser(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	f.startMembers(team.Working, ann)
	request := team.ApprovalRequest{Kind: team.PermissionApproval, CallKey: "shell rm x"}
	var response team.ApprovalResponse
	var requestErr error
	var requester sync.WaitGroup
	requester.Go(func() { response, requestErr = f.RequestApproval(ctx, ann, request) })
	teamtest.WaitUntil(t, "ann waits", func() bool { return f.getMemberView(ann).State == team.Waiting })
	teamtest.RequireNoError(t, getError(f.AnswerApproval(ctx, user, "", team.ApprovalResponse{Comment: "No"})))
	requester.Wait()
	teamtest.RequireNoError(t, requestErr)
	teamtest.RequireEqual(t, response.Comment, "No")
	teamtest.RequireEqual(t, f.WasDenied(ctx, bob, request.CallKey), true)

	expired, cancel := context.WithTimeout(ctx, 0)
	defer cancel()
	teamtest.RequireEqual(t, errors.Is(getError(f.RequestApproval(expired, ann, request)), context.DeadlineExceeded), true)
	teamtest.RequireNoError(t, getError(f.Store().Approvals().Add(ctx, team.ApprovalRequest{Member: ann.Name})))
	f.CancelApprovals(ctx, system, ann.Name)
	teamtest.RequireEqual(t, len(f.ListApprovals(ctx, user)), 0)
}

func TestFileLeaseLastsForTheTask(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	f.startMembers(team.Working, ann)
	f.addTasks(team.TaskSpec{Subject: "Edit"})
	f.claim(ann, "1")
	path := f.roster.Project + "/shared.txt"
	teamtest.RequireNoError(t, f.AcquireFileLease(ctx, ann, path))
	teamtest.RequireError(t, f.AcquireFileLease(ctx, bob, path), errkind.Denied, "held by ann")
	teamtest.RequireNoError(t, getError(f.complete(ann, "1")))
	teamtest.RequireNoError(t, f.AcquireFileLease(ctx, bob, path))
}
