package team_test

import (
	"strings"
	"testing"
	"time"

	"teams/team"
)

func TestNeedsFreshContext(t *testing.T) {
	addEntries := func(entries ...team.HistoryEntry) func(*team.TaskBoundary) {
		return func(boundary *team.TaskBoundary) { boundary.History = append(boundary.History, entries...) }
	}
	now := time.Now()
	question := team.HistoryEntry{At: now, To: "bob", Text: "Which port?"}
	answer := team.HistoryEntry{From: "bob", Text: "80"}
	instruction := team.HistoryEntry{From: team.User, Text: "Use tabs"}
	laterTask := team.HistoryEntry{TaskID: 9}
	index := &team.TaskIndex{Summaries: []team.TaskSummary{
		{ID: 1, Owner: "ann"}, {ID: 2, Owner: "bob", BlockedBy: []int{1}}, {ID: 3, BlockedBy: []int{2}}, {ID: 4},
	}}
	for name, testCase := range map[string]struct {
		change   func(*team.TaskBoundary)
		expected bool
	}{
		"unrelated task":           {addEntries(), true},
		"task already claimed":     {addEntries(team.HistoryEntry{TaskID: 4}), true},
		"first task":               {func(b *team.TaskBoundary) { b.History = team.History{{TaskID: 4}} }, false},
		"indirect dependency":      {func(b *team.TaskBoundary) { b.NextTaskID = 3 }, false},
		"small history":            {func(b *team.TaskBoundary) { b.Status.Context.HistoryTokens = 3000 }, false},
		"large CLAUDE.md":          {func(b *team.TaskBoundary) { b.Status.Context.StartTokens = 9000 }, false},
		"agent needs a restart":    {func(b *team.TaskBoundary) { b.Status.Context.CanReset = false }, false},
		"fork":                     {func(b *team.TaskBoundary) { b.Member.Fork = true }, false},
		"keep":                     {func(b *team.TaskBoundary) { b.Member.Context = team.ContextKeep }, false},
		"fresh with a dependency":  {func(b *team.TaskBoundary) { b.Member.Context, b.NextTaskID = team.ContextFresh, 3 }, true},
		"unanswered question":      {addEntries(question, laterTask), false},
		"answered question":        {addEntries(question, answer), true},
		"message during last task": {addEntries(instruction), false},
		"message in earlier task":  {addEntries(instruction, laterTask), true},
		"expired cache": {func(b *team.TaskBoundary) {
			b.Status.Context.StartTokens = 9000
			b.Status.Context.RespondedAt = now.Add(-time.Hour)
		}, true},
	} {
		boundary := team.TaskBoundary{
			Member: team.Member{Name: "ann"}, History: team.History{{TaskID: 1}}, NextTaskID: 4, Now: now,
			Status: team.Status{InitialPromptHash: "hash", Context: team.ContextUsage{HistoryTokens: 10_000, CanReset: true}},
		}
		testCase.change(&boundary)
		if actual := boundary.NeedsFreshContext(&team.Roster{}, index); actual != testCase.expected {
			t.Errorf("%s: got %t, expected %t", name, actual, testCase.expected)
		}
	}
}

func TestEveryUserMessageCarriesOver(t *testing.T) {
	messages := []team.Message{{From: team.User, Text: strings.Repeat("u", 100_000)}, {From: team.System, Text: "notice"}}
	for range 100 {
		messages = append(messages, team.Message{From: "bob", Text: strings.Repeat("b", 1000)})
	}
	carried := team.NewReceivedEntries(messages).ListCarriedMessages()
	if len(carried) != 17 || carried[0].Text != messages[0].Text {
		t.Errorf("got %d messages, expected the user's whole message and the last 16 of bob's", len(carried))
	}
}

func TestContextUsageTracksGrowth(t *testing.T) {
	var usage team.ContextUsage
	for _, sample := range []team.ContextSample{{PromptTokens: 7000, CacheReadTokens: 5000}, {PromptTokens: 9000}, {HistoryBytes: 4000}} {
		usage = usage.Add(sample, time.Time{})
	}
	if expected := (team.ContextUsage{RequestCount: 2, FirstTokens: 7000, StartTokens: 2000, HistoryTokens: 2000}); usage != expected {
		t.Errorf("got %+v, expected %+v", usage, expected)
	}
}

func TestOutlookNeedsTasksThatCanProgress(t *testing.T) {
	index := &team.TaskIndex{Summaries: []team.TaskSummary{
		{ID: 1, Status: team.InProgress}, {ID: 2, Status: team.Pending, Owner: "ann", BlockedBy: []int{1}},
	}}
	ann := team.Member{Name: "ann"}
	if index.GetOutlook(ann) != team.OwnTaskExpected || index.GetOutlook(team.Member{Name: "bob"}) != team.NoTaskExpected {
		t.Error("expected only ann to await a task")
	}
	index.Summaries[0] = team.TaskSummary{ID: 1, Status: team.Pending, Failed: true}
	if index.GetOutlook(ann) != team.NoTaskExpected {
		t.Error("expected no task after a failed prerequisite")
	}
}

func TestForkIsValidated(t *testing.T) {
	for expected, change := range map[string]func(roster *team.Roster, request *team.Member, lead *team.ObservedStatus){
		"":                        func(*team.Roster, *team.Member, *team.ObservedStatus) {},
		"runs the lead's agent":   func(_ *team.Roster, request *team.Member, _ *team.ObservedStatus) { request.Agent = team.Codex },
		"no conversation to fork": func(_ *team.Roster, _ *team.Member, lead *team.ObservedStatus) { lead.TurnCount = 0 },
		"fork needs a lead": func(roster *team.Roster, _ *team.Member, _ *team.ObservedStatus) {
			roster.Members[0].Agent = team.Gemini
		},
	} {
		roster := &team.Roster{Lead: "boss", Members: []team.Member{{Name: "boss", Agent: team.Claude, Model: "big", Dir: t.TempDir()}}}
		request := team.Member{Name: "ann", Fork: true}
		lead := team.ObservedStatus{Status: team.Status{TurnCount: 1}}
		change(roster, &request, &lead)
		accept := func(*team.Roster, *team.Member) error { return nil }
		spawned, err := roster.Spawn(team.User, []team.Member{request}, team.Statuses{"boss": lead}, accept)
		if expected == "" && (err != nil || spawned[0].Model != "big") ||
			expected != "" && (err == nil || !strings.Contains(err.Error(), expected)) {
			t.Errorf("got %+v and error %v, expected the error %q", spawned, err, expected)
		}
	}
}
