package team_test

import (
	"testing"
	"time"

	"teams/internal/errkind"
	"teams/internal/teamtest"
	"teams/team"
)

func TestReplyCountersDetectALoopButAllowABurst(t *testing.T) {
	roster := teamtest.NewRoster(t, "ann", "bob")
	counters := team.ReplyCounters{}
	now := time.Now()
	for range 100 {
		teamtest.RequireEqual(t, counters.RecordSend(roster, "ann", []string{"bob"}, now), 0)
	}
	for replyCount := 1; replyCount <= team.MaxReplies; replyCount++ {
		teamtest.RequireEqual(t, counters.RecordSend(roster, "bob", []string{"ann"}, now), replyCount)
		counters.RecordSend(roster, "ann", []string{"bob"}, now)
	}
	teamtest.RequireEqual(t, counters.RecordSend(roster, "bob", []string{"ann"}, now), team.MaxReplies+1)
	teamtest.RequireEqual(t, counters.RecordSend(roster, "bob", []string{"ann"}, now.Add(time.Hour)), 1)
}

func TestSelectApproval(t *testing.T) {
	open := []team.ApprovalRequest{{ID: "1", Member: "ann"}, {ID: "2", Member: "bob", Prompts: make([]team.Prompt, 1)}}
	_, err := team.SelectApproval(open, "")
	teamtest.RequireError(t, err, errkind.Usage, "1 (ann), 2 (bob)")
	_, err = team.SelectApproval(open, "3")
	teamtest.RequireError(t, err, errkind.NotFound, "is not open")
	request, err := team.SelectApproval(open, "#2")
	teamtest.RequireNoError(t, err)
	teamtest.RequireError(t, request.CheckResponse(team.ApprovalResponse{Allow: true}), errkind.Usage, "takes 1 answer")
}

func TestEventString(t *testing.T) {
	for expected, event := range map[string]team.Event{
		"ann → bob: Hello":          {Kind: team.MessageSent, By: "ann", Member: "bob", Message: &team.Message{Text: "Hello"}},
		"bob received 1 message(s)": {Kind: team.MessageDelivered, Member: "bob", IDs: []string{"x"}},
		"ann claimed #1 Build":      {Kind: team.TaskClaimed, By: "ann", Task: &team.Task{ID: "1", Subject: "Build"}},
		"ann has failed: exit 1":    {Kind: team.StateChanged, Member: "ann", State: team.Failed, Text: "exit 1"},
		"ann is idle":               {Kind: team.StateChanged, Member: "ann", State: team.Idle},
		"ann joined":                {Kind: team.MemberJoined, Member: "ann"},
		"team ended":                {Kind: team.TeamEnded},
	} {
		teamtest.RequireEqual(t, event.String(), expected)
	}
}
