package runner

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"teams/internal/agent"
	"teams/team"
)

// eventRecorder is a MemberSession that retains events. Its approval requests take an hour.
type eventRecorder struct {
	MemberSession
	mutex  sync.Mutex
	events []AgentEvent
}

func (r *eventRecorder) ReportEvent(_ context.Context, event AgentEvent) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.events = append(r.events, event)
	return nil
}

func (r *eventRecorder) RequestApproval(context.Context, team.ApprovalRequest) (team.ApprovalResponse, error) {
	time.Sleep(time.Hour)
	return team.ApprovalResponse{}, nil
}

func (r *eventRecorder) listEvents(kind EventKind) (events []AgentEvent) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, event := range r.events {
		if event.Kind == kind {
			events = append(events, event)
		}
	}
	return events
}

func TestActivityIsReportedInBoundedBatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		recorder := &eventRecorder{}
		current := newAttempt(t.Context(), Config{}, recorder)
		stop := current.startMonitors(t.Context(), 0)
		for _, callID := range []string{"first", "second", "second"} {
			current.RecordTranscript(team.TranscriptEntry{Kind: team.TranscriptToolCall, CallID: callID, Tool: "Bash", Text: callID})
		}
		current.RecordTranscript(team.TranscriptEntry{Kind: team.TranscriptToolResult, CallID: "second", Text: strings.Repeat("x", 1<<20)})
		current.SetModel("opus")
		stop()
		report := recorder.listEvents(ActivityReported)[0].Activity
		if len(report.Entries) != 3 || len(report.Entries[2].Text) != maxToolTextBytes {
			t.Errorf("expected 3 entries and a truncated result, got %.500v", report.Entries)
		}
		if report.RunningCall.Describe() != "Bash: first" || report.Model != "opus" {
			t.Errorf("running call = %v and model = %q, expected the first call and opus", report.RunningCall, report.Model)
		}
	})
}

func TestStallClockStopsForEventsAndApprovals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		recorder := &eventRecorder{}
		current := newAttempt(t.Context(), Config{}, recorder)
		defer current.startMonitors(t.Context(), time.Minute)()
		current.ReportTurnStart()
		for range 5 {
			time.Sleep(50 * time.Second)
			current.ReportProgress()
		}
		_, err := current.RequestApproval(t.Context(), team.ApprovalRequest{})
		assertError(t, err, "<nil>")
		time.Sleep(50 * time.Second)
		if count := len(recorder.listEvents(StallTimeoutExpired)); count != 0 {
			t.Fatalf("%d stalls before the timeout", count)
		}
		receiver := monitoredReceiver{receiverFunc(func(agent.Delivery) error { return nil }), current}
		assertError(t, receiver.Deliver(t.Context(), agent.Delivery{Text: "a message does not reset the clock"}), "<nil>")
		time.Sleep(11 * time.Second)
		if count := len(recorder.listEvents(StallTimeoutExpired)); count != 1 {
			t.Fatalf("%d stalls after the timeout, expected 1", count)
		}
	})
}

func TestBackgroundWorkPrefersSubagentsAndOmitsServers(t *testing.T) {
	recorder := &eventRecorder{}
	current := newAttempt(t.Context(), Config{}, recorder)
	jobs := []agent.BackgroundJob{
		{ID: "1", Tool: "Agent", Description: "Research", StartedAt: time.Unix(1, 0)},
		{ID: "2", Tool: "Bash", Command: "npm test", StartedAt: time.Unix(2, 0)},
		{ID: "3", Tool: "Bash", Command: "npm run dev", StartedAt: time.Unix(3, 0)},
	}
	expectedTexts := [][2]string{{"Research", ""}, {"npm test", "Research"}, {"", "npm test"}, {"", ""}}
	for index, expected := range expectedTexts {
		current.SetBackgroundJobs(jobs[index:])
		work := recorder.listEvents(BackgroundChanged)[index].Background
		if actual := [2]string{work.Job.Text, work.EndedJob.Text}; actual != expected {
			t.Errorf("step %d: the awaited and the ended job are %q, expected %q", index, actual, expected)
		}
	}
}

func TestIsServerCommand(t *testing.T) {
	for _, test := range []struct {
		command, description string
		expected             bool
	}{
		{"npm run dev", "", true},
		{"npm ci && PORT=3000 pnpm dev --host > log 2>&1", "", true},
		{"python3 -m http.server 8000", "", true},
		{"npx jest --watch", "", true},
		{"tail -f app.log", "", true},
		{"sleep infinity", "", true},
		{"while true; do date; sleep 1; done", "", true},
		{"./app", "Start the dev server", true},
		{"sleep 12", "", false},
		{"sleep 1200 && echo done", "", false},
		{"npm run dev & sleep 5; npm test", "", false},
		{"npx vite build", "", false},
		{"gh pr checks --watch", "", false},
		{"tail -f app.log | grep -m1 ready", "", false},
		{"while true; do curl localhost && break; done", "", false},
		{"cargo build", "Build the server", false},
		{"./wait.sh", "Wait for the server", false},
		{"./run.sh", "Run tests against server", false},
		{"", "Start the server", false},
	} {
		if actual := isServerCommand(test.command, test.description); actual != test.expected {
			t.Errorf("isServerCommand(%q, %q) = %v, expected %v", test.command, test.description, actual, test.expected)
		}
	}
}
