package supervisor

import (
	"context"
	"slices"
	"time"

	"teams/team"
	"teams/team/store"
)

// maxBriefDelay bounds the wait of a brief for a task that is not assigned to the member.
const maxBriefDelay = 30 * time.Second

// briefDelay is why a member's first brief waits. Delivered alone, it would cost a request of its own.
type briefDelay int

const (
	briefDue briefDelay = iota
	// briefAwaitsPlanner means that the member that creates the tasks is still in its turn. The member counts
	// as working, or the team would appear finished between the end of that turn and the delivery.
	briefAwaitsPlanner
	briefAwaitsTask
)

// briefSchedule wakes the dispatcher while a brief waits.
type briefSchedule struct {
	retrySchedule
	deadline time.Time
}

// scheduleBrief returns why the brief waits, and arranges a wake-up for when that can change.
func (d *dispatcher) scheduleBrief(ctx context.Context, roster *team.Roster) (delay briefDelay, err error) {
	schedule := &d.brief
	if schedule.deadline.IsZero() {
		schedule.deadline = time.Now().Add(maxBriefDelay)
	}
	if schedule.statusChanges == nil {
		schedule.statusChanges, schedule.stopWatching, err = d.store.Watch(store.TopicStatus)
		if err != nil {
			return briefDue, err
		}
	}
	remaining := time.Until(schedule.deadline)
	schedule.timer = nil
	if remaining > 0 {
		schedule.timer = time.After(remaining)
	}
	if remaining > 0 && d.isPlannerBusy(roster) {
		return briefAwaitsPlanner, nil
	}
	outlook, err := d.service.GetTaskOutlook(ctx, d.caller, d.member)
	isExpected := outlook == team.OwnTaskExpected || outlook == team.OpenTaskExpected && remaining > 0
	// A stalled member may be waiting for something that the brief asks for.
	if isExpected && !slices.ContainsFunc(d.store.ObserveStatuses(roster), func(peer team.ObservedStatus) bool { return peer.Stalled }) {
		return briefAwaitsTask, nil
	}
	schedule.stop()
	return briefDue, err
}

// isPlannerBusy reports whether the agent that spawned the member is in a turn or, for a
// member of the team file, whether the lead has yet to finish its first turn on the goal.
func (d *dispatcher) isPlannerBusy(roster *team.Roster) bool {
	planner := d.member.AddedBy
	if planner == "" && roster.Goal != "" {
		planner = roster.Lead
	}
	if !roster.IsAgent(planner) {
		return false
	}
	status := d.store.ReadStatus(planner)
	if d.member.AddedBy != "" {
		return status.MidTurn && status.State.IsRunning()
	}
	return status.State.IsRunning() && (status.TurnCount == 0 || status.TurnCount == 1 && status.MidTurn)
}

// addIntroduction puts the introduction before the text of next if the agent needs one, unless a brief would be sent alone too early.
func (d *dispatcher) addIntroduction(ctx context.Context, roster *team.Roster, turn Turn, next *batch) (err error) {
	isNeeded := next.resetsContext || d.needsIntroduction(next.text != "", turn)
	if isNeeded && next.text == "" && d.machine.getState().Record.InitialPromptHash == "" {
		next.briefDelay, err = d.scheduleBrief(ctx, roster)
		if err != nil || next.briefDelay != briefDue {
			return err
		}
	}
	d.brief.stop()
	if isNeeded {
		d.addContext(ctx, roster, &next.content)
	}
	return nil
}
