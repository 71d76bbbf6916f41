package report

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"teams/team"
)

func TestTimelineExcludesTimeBetweenRuns(t *testing.T) {
	report := &Report{Live: true, Members: []Member{{Name: "a"}}, Tasks: []Task{{ID: "1"}}}
	builder := newTimelineBuilder(report)
	start := time.Unix(1e9, 0)
	applyAt := func(seconds int, event team.Event) {
		event.At = start.Add(time.Duration(seconds) * time.Second)
		event.Member = "a"
		builder.applyEvent(event)
	}
	working := team.Event{Kind: team.StateChanged, State: team.Working}
	applyAt(0, team.Event{Kind: team.TeamStarted})
	applyAt(0, working)
	applyAt(10, team.Event{Kind: team.TaskClaimed, Task: &team.Task{ID: "1", Status: team.InProgress}})
	applyAt(20, team.Event{Kind: team.ApprovalRequested})
	applyAt(50, team.Event{Kind: team.ApprovalAnswered})
	applyAt(49, team.Event{Kind: team.StateChanged, State: team.Idle}) // out of order
	applyAt(60, team.Event{Kind: team.Warning})
	applyAt(5000, team.Event{Kind: team.TeamEnded, Text: "killed"})
	applyAt(9000, team.Event{Kind: team.TeamResumed})
	applyAt(9010, working)
	applyAt(9020, team.Event{Kind: team.TaskCompleted, Task: &team.Task{ID: "1", Status: team.Completed}})
	builder.finish(start.Add(9040 * time.Second))

	member := report.Members[0]
	if report.Seconds != 100 || len(report.Runs) != 2 || report.Runs[0].Reason != "killed" || report.Runs[1].From != 60 ||
		report.Tasks[0].Seconds != 70 ||
		member.Seconds[team.Working] != 50 || member.Seconds[team.Waiting] != 30 || member.Seconds[team.Idle] != 10 {
		t.Errorf("got %+v", report)
	}
	expectedSpans := []Span{{team.Working, 0, 20}, {team.Waiting, 20, 50}, {team.Idle, 50, 60}, {team.Working, 70, 100}}
	if !slices.EqualFunc(member.Timeline, expectedSpans, func(actual, expected Span) bool {
		return actual.State == expected.State && math.Abs(actual.From-expected.From) < 0.2 && math.Abs(actual.To-expected.To) < 0.2
	}) {
		t.Errorf("timeline %v, expected about %v", member.Timeline, expectedSpans)
	}
	expectedRow := "a  " + strings.Repeat("█", 12) + strings.Repeat("?", 18) + strings.Repeat("░", 6) + "      █"
	if text := report.formatTextTimeline(); !strings.Contains(text, expectedRow) || !strings.Contains(text, "^ resumed") {
		t.Errorf("got\n%s", text)
	}
}

func TestLongJournalHasBoundedTimelineAndExactTotals(t *testing.T) {
	report := &Report{Members: []Member{{Name: "a"}}}
	builder := newTimelineBuilder(report)
	for index := range 200_001 {
		builder.applyEvent(team.Event{At: time.Unix(int64(index), 0), Kind: team.StateChanged, Member: "a", State: timelineStates[index%2]})
	}
	builder.finish(time.Now())
	member := report.Members[0]
	if len(member.Timeline) > bucketCount || member.Seconds[team.Working] != 100_000 || member.Seconds[team.Idle] != 100_000 {
		t.Errorf("%d spans, totals %v", len(member.Timeline), member.Seconds)
	}
}
