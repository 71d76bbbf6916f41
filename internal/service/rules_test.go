package service_test

import (
	"sync"
	"testing"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/teamtest"
	"teams/team"
)

func newCommandRequest(command, rule string) team.ApprovalRequest {
	return team.ApprovalRequest{
		Kind: team.PermissionApproval, CallKey: "shell " + command, Rules: []string{rule},
		Requirements: []team.Requirement{{Tool: "Bash", Subject: command}},
	}
}

func TestAlwaysAllowAnswersMatchingRequests(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	f.startMembers(team.Working, ann, bob)
	var requesters sync.WaitGroup
	openCount := 0
	submit := func(member identity.Caller, request team.ApprovalRequest, expectedAllow bool) {
		requesters.Go(func() {
			if response, err := f.RequestApproval(ctx, member, request); err != nil || response.Allow != expectedAllow {
				t.Errorf("%s: got %+v, %v; expected Allow to be %v", request.CallKey, response, err, expectedAllow)
			}
		})
		openCount++
		teamtest.WaitUntil(t, "the request is open", func() bool { return len(f.ListApprovals(ctx, user)) == openCount })
	}
	submit(ann, newCommandRequest("npm test", "Bash(npm test *)"), true)
	submit(bob, newCommandRequest("npm test a", "Bash(npm test *)"), true)
	submit(bob, team.ApprovalRequest{Kind: team.PermissionApproval, CallKey: "edit /a", OtherCallKeys: []string{"edit /b"}}, false)

	always := team.ApprovalResponse{Allow: true, Always: true}
	teamtest.RequireError(t, getError(f.AnswerApproval(ctx, ann, "1", always)), errkind.Denied, "only the user")
	teamtest.RequireError(t, getError(f.AnswerApproval(ctx, user, "3", always)), errkind.Usage, "no rule can allow")
	teamtest.RequireNoError(t, getError(f.AnswerApproval(ctx, user, "1", always)))
	teamtest.RequireNoError(t, getError(f.AnswerApproval(ctx, user, "", team.ApprovalResponse{})))
	requesters.Wait()
	teamtest.RequireEqual(t, f.WasDenied(ctx, ann, "edit /a") && f.WasDenied(ctx, ann, "edit /b"), true)

	response, err := f.RequestApproval(ctx, bob, newCommandRequest("npm test b", "Bash(npm test *)"))
	teamtest.RequireNoError(t, err)
	teamtest.RequireEqual(t, response.Allow, true)
	teamtest.RequireError(t, getError(f.RemoveAllowRules(ctx, ann, []string{"1"})), errkind.Denied, "only the user")
	teamtest.RequireError(t, getError(f.RemoveAllowRules(ctx, user, []string{"1", "2"})), errkind.NotFound, "has no rule")
	teamtest.RequireNoError(t, getError(f.RemoveAllowRules(ctx, user, []string{"Bash(npm test *)"})))
}
