package report

import (
	"slices"
	"time"

	"teams/team"
)

// timelineStates are the states that the timeline shows. A stopped member leaves a gap.
var timelineStates = [...]team.State{team.Working, team.Idle, team.Waiting, team.Starting, team.Failed, team.Retrying}

// bucketCount is the fixed size of a member's histogram, which bounds memory for any journal.
const bucketCount = 1024

// stateDurations is indexed like timelineStates.
type stateDurations [len(timelineStates)]time.Duration

// timelineBuilder replays journal events into a Report. It retains no event.
type timelineBuilder struct {
	report     *Report
	timelines  map[string]*memberTimeline
	tasksByID  map[string]*Task
	claimTimes map[string]time.Duration // by task ID

	running     bool
	elapsed     time.Duration // advances only during a run
	lastEventAt time.Time     // the wall-clock time that corresponds to elapsed
	bucketWidth time.Duration // doubles whenever elapsed exceeds the last bucket
}

// memberTimeline is a histogram of one member's states over time.
type memberTimeline struct {
	member           *Member
	state            team.State
	pendingApprovals int           // while positive, the member counts as waiting in any state
	recordedUntil    time.Duration // buckets covers the time before this
	buckets          [bucketCount]stateDurations
}

func newTimelineBuilder(report *Report) *timelineBuilder {
	builder := &timelineBuilder{
		report: report, bucketWidth: time.Microsecond,
		timelines: map[string]*memberTimeline{}, tasksByID: map[string]*Task{}, claimTimes: map[string]time.Duration{},
	}
	for index, member := range report.Members {
		builder.timelines[member.Name] = &memberTimeline{member: &report.Members[index]}
	}
	for index, task := range report.Tasks {
		builder.tasksByID[task.ID] = &report.Tasks[index]
	}
	return builder
}

func (b *timelineBuilder) applyEvent(event team.Event) {
	switch {
	case event.Kind == team.TeamEnded:
		// A killed team is closed by the next command that opens it, perhaps days later,
		// so the run ends at the time of the previous event.
		b.endRun(event.Text)
	case event.Kind == team.TeamStarted, event.Kind == team.TeamResumed, b.report.Runs == nil:
		b.startRun(event.At)
	default:
		b.advanceClock(event.At)
	}
	switch {
	case event.Kind == team.MessageSent && event.By != team.System:
		b.report.MessageCount++
		if sender := b.timelines[event.By]; sender != nil {
			sender.member.MessageCount++
		}
	case event.Kind == team.ApprovalRequested:
		b.report.ApprovalCount++
	case event.Task != nil && b.tasksByID[event.Task.ID] != nil:
		b.recordTaskStatus(event.Task)
	}
	if timeline := b.timelines[event.Member]; timeline != nil && b.running {
		timeline.recordUntil(b.elapsed, b.bucketWidth)
		timeline.applyEvent(event)
	}
}

// recordTaskStatus measures the time from a task's last claim to its completion.
func (b *timelineBuilder) recordTaskStatus(task *team.Task) {
	claimTime, claimed := b.claimTimes[task.ID]
	switch {
	case task.Status == team.InProgress && !claimed:
		b.claimTimes[task.ID] = b.elapsed
	case task.Status == team.Completed && claimed:
		b.tasksByID[task.ID].Seconds = (b.elapsed - claimTime).Seconds()
		delete(b.claimTimes, task.ID)
	case task.Status == team.Pending:
		delete(b.claimTimes, task.ID)
	}
}

// advanceClock is monotonic, because concurrent processes can append events slightly out of order.
func (b *timelineBuilder) advanceClock(now time.Time) {
	if !b.running || !now.After(b.lastEventAt) {
		return
	}
	b.elapsed += now.Sub(b.lastEventAt)
	b.lastEventAt = now
	for b.elapsed/bucketCount >= b.bucketWidth {
		for _, timeline := range b.timelines {
			timeline.mergeBucketPairs()
		}
		b.bucketWidth *= 2
	}
}

func (b *timelineBuilder) startRun(startedAt time.Time) {
	b.endRun("")
	b.report.Runs = append(b.report.Runs, Run{StartedAt: startedAt, From: b.elapsed.Seconds()})
	b.running = true
	b.lastEventAt = startedAt
}

func (b *timelineBuilder) endRun(reason string) {
	if !b.running {
		return
	}
	for _, timeline := range b.timelines {
		timeline.recordUntil(b.elapsed, b.bucketWidth)
		timeline.state = team.Stopped
		timeline.pendingApprovals = 0
	}
	run := &b.report.Runs[len(b.report.Runs)-1]
	run.Seconds = b.elapsed.Seconds() - run.From
	run.Reason = reason
	b.running = false
}

// finish writes the durations and the spans to the report. A live team's last run extends to now.
func (b *timelineBuilder) finish(now time.Time) {
	if b.report.Live {
		b.advanceClock(now)
	}
	b.endRun("")
	b.report.Seconds = b.elapsed.Seconds()
	for _, timeline := range b.timelines {
		timeline.member.Timeline = timeline.buildSpans(b.elapsed, b.bucketWidth)
		timeline.member.Seconds = timeline.sumSecondsByState()
	}
}

func (t *memberTimeline) applyEvent(event team.Event) {
	switch event.Kind {
	case team.MemberJoined:
		t.state = team.Starting
		t.pendingApprovals = 0
	case team.StateChanged:
		t.state = event.State
		if event.State.IsIdle() {
			t.state = team.Idle
		}
		if !event.State.IsRunning() {
			t.pendingApprovals = 0
		}
	case team.ApprovalRequested:
		t.pendingApprovals++
	case team.ApprovalAnswered:
		t.pendingApprovals = max(t.pendingApprovals-1, 0)
	default:
	}
}

// recordUntil attributes the time from t.recordedUntil to elapsed to the current state.
func (t *memberTimeline) recordUntil(elapsed, bucketWidth time.Duration) {
	state := t.state
	if t.pendingApprovals > 0 {
		state = team.Waiting
	}
	stateIndex := slices.Index(timelineStates[:], state)
	for stateIndex >= 0 && t.recordedUntil < elapsed {
		bucketIndex := t.recordedUntil / bucketWidth
		end := min((bucketIndex+1)*bucketWidth, elapsed)
		t.buckets[bucketIndex][stateIndex] += end - t.recordedUntil
		t.recordedUntil = end
	}
	t.recordedUntil = elapsed
}

// mergeBucketPairs halves the resolution, which frees the second half of the buckets.
func (t *memberTimeline) mergeBucketPairs() {
	for index := range bucketCount / 2 {
		for stateIndex := range timelineStates {
			t.buckets[index][stateIndex] = t.buckets[2*index][stateIndex] + t.buckets[2*index+1][stateIndex]
		}
	}
	clear(t.buckets[bucketCount/2:])
}

// buildSpans assigns each bucket its longest state, and merges adjacent buckets of one state.
// A bucket in which the member was stopped for longer than that is a gap.
func (t *memberTimeline) buildSpans(elapsed, bucketWidth time.Duration) []Span {
	var spans []Span
	for index, durations := range t.buckets {
		start := bucketWidth * time.Duration(index)
		end := min(start+bucketWidth, elapsed)
		stopped := end - start
		for _, duration := range durations {
			stopped -= duration
		}
		longest := slices.Max(durations[:])
		if longest == 0 || longest < stopped {
			continue
		}
		state := timelineStates[slices.Index(durations[:], longest)]
		if last := len(spans) - 1; last >= 0 && spans[last].State == state && spans[last].To == start.Seconds() {
			spans[last].To = end.Seconds()
		} else {
			spans = append(spans, Span{state, start.Seconds(), end.Seconds()})
		}
	}
	return spans
}

func (t *memberTimeline) sumSecondsByState() map[team.State]float64 {
	seconds := map[team.State]float64{}
	for stateIndex, state := range timelineStates {
		var total time.Duration
		for _, durations := range t.buckets {
			total += durations[stateIndex]
		}
		seconds[state] = total.Seconds()
	}
	return seconds
}
