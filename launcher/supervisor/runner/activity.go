package runner

import (
	"context"
	"slices"
	"sync"
	"time"

	"teams/team"
)

const (
	// activityDebounce merges the entries of a burst of tool calls into one report.
	activityDebounce = 200 * time.Millisecond
	// maxQueuedEntries bounds the queue while the MemberSession is unreachable. The oldest entries are dropped.
	maxQueuedEntries = 1000
	// The limits of the text of one transcript entry.
	maxMessageBytes  = 16 << 10
	maxToolTextBytes = 2 << 10
)

// ActivityReport is what an agent has done since the previous report.
type ActivityReport struct {
	Entries []team.TranscriptEntry `json:"entries,omitempty"`
	// RunningCall is the latest tool call that has no result yet.
	RunningCall team.Activity `json:"runningCall,omitzero"`
	Model       string        `json:"model,omitzero"`
}

type runningCall struct {
	id       string
	activity team.Activity
}

// activityQueue collects an attempt's activity, so that no tool call waits for the MemberSession.
type activityQueue struct {
	changed chan struct{}

	mutex         sync.Mutex
	entries       []team.TranscriptEntry
	runningCalls  []runningCall
	heldCallCount int
	model         string
}

// update runs mutate with the mutex held, and schedules a report if it returns true.
func (q *activityQueue) update(mutate func() (isChanged bool)) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if !mutate() {
		return
	}
	select {
	case q.changed <- struct{}{}:
	default:
	}
}

func (q *activityQueue) addEntry(entry team.TranscriptEntry) {
	q.update(func() bool {
		index := slices.IndexFunc(q.runningCalls, func(call runningCall) bool { return call.id == entry.CallID })
		switch {
		case entry.Kind == team.TranscriptToolCall && index >= 0:
			return false
		case entry.Kind == team.TranscriptToolCall:
			q.runningCalls = append(q.runningCalls, runningCall{entry.CallID, team.NewActivity(entry.Tool, entry.Text, entry.At)})
		case entry.Kind == team.TranscriptToolResult && index >= 0:
			q.runningCalls = slices.Delete(q.runningCalls, index, index+1)
		}
		q.entries = append(q.entries[max(0, len(q.entries)+1-maxQueuedEntries):], entry)
		return true
	})
}

// clearRunningCalls forgets the calls of a turn that has ended. An interrupted call may have no result.
func (q *activityQueue) clearRunningCalls() {
	q.update(func() bool {
		hadCalls := len(q.runningCalls) > 0
		q.runningCalls = nil
		return hadCalls
	})
}

// takeReport empties the queue.
func (q *activityQueue) takeReport() *ActivityReport {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	report := &ActivityReport{Entries: q.entries, Model: q.model}
	q.entries = nil
	if count := len(q.runningCalls); count > q.heldCallCount {
		report.RunningCall = q.runningCalls[count-1-q.heldCallCount].activity
	}
	return report
}

// RecordTranscript implements agent.Supervisor.
func (a *attempt) RecordTranscript(entry team.TranscriptEntry) {
	a.ReportProgress()
	a.queueEntry(entry)
}

// recordInput records text that is sent to the agent. That is no evidence of the agent's progress.
func (a *attempt) recordInput(text string) {
	a.queueEntry(team.TranscriptEntry{Kind: team.TranscriptInput, Text: text})
}

func (a *attempt) queueEntry(entry team.TranscriptEntry) {
	maxBytes := maxMessageBytes
	if entry.Kind == team.TranscriptToolCall || entry.Kind == team.TranscriptToolResult {
		maxBytes = maxToolTextBytes
	} else if entry.Text == "" {
		return
	}
	if entry.At.IsZero() {
		entry.At = time.Now()
	}
	entry.Text = team.Truncate(entry.Text, maxBytes)
	entry.Tool = team.Truncate(entry.Tool, maxToolTextBytes)
	entry.CallID = team.Truncate(entry.CallID, maxToolTextBytes)
	a.activity.addEntry(entry)
}

// SetModel implements agent.Supervisor.
func (a *attempt) SetModel(name string) {
	name = team.Truncate(name, maxToolTextBytes)
	a.activity.update(func() bool {
		if name == "" || name == a.activity.model {
			return false
		}
		a.activity.model = name
		return true
	})
}

// startMonitors reports the agent's activity and its stalls. stop reports the remaining activity.
func (a *attempt) startMonitors(ctx context.Context, stallTimeout time.Duration) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx)) // an agent that is asked to exit still reports activity
	var monitors sync.WaitGroup
	monitors.Go(func() { a.forwardActivity(ctx) })
	if stallTimeout > 0 {
		a.ReportProgress()
		monitors.Go(func() { a.watchForStalls(ctx, stallTimeout) })
	}
	return func() {
		cancel()
		monitors.Wait()
	}
}

// forwardActivity reports the queue after each change, and a last time when ctx is cancelled.
func (a *attempt) forwardActivity(ctx context.Context) {
	for {
		select {
		case <-a.activity.changed:
			sleep(ctx, activityDebounce)
		case <-ctx.Done():
			if len(a.activity.changed) == 0 {
				return
			}
			continue
		}
		a.reportEvent(AgentEvent{Kind: ActivityReported, Activity: a.activity.takeReport()})
	}
}

// sleep reports whether duration passed before ctx was cancelled.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}
