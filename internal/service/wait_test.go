package service_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"teams/internal/errkind"
	"teams/internal/teamtest"
	"teams/team"
)

func makeAnnACommand(roster *team.Roster) { roster.FindMember(ann.Name).Agent = team.Command }

func TestWaitTimesOutOrEndsWithTheTeam(t *testing.T) {
	f := newFixture(t)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	teamtest.RequireError(t, getError(f.WaitAndClaimTask(ctx, ann, "")), errkind.Timeout, "timed out waiting for a task")
	teamtest.RequireNoError(t, f.EndRun(t.Context(), user, team.Outcome{}))
	teamtest.RequireError(t, f.WaitForMessages(t.Context(), ann, nil), errkind.NotFound, "has ended")
}

func TestCommandMemberIsIdleWhileItWaitsForAMessage(t *testing.T) {
	f, ctx := newFixture(t, makeAnnACommand), t.Context()
	f.startMembers(team.Working, ann)
	result := make(chan error)
	go func() {
		result <- f.WaitForMessages(ctx, ann, func(messages []team.Message) error { return errors.New(messages[0].Text) })
	}()
	teamtest.WaitUntil(t, "ann is idle", func() bool { return f.getMemberView(ann).State == team.Idle })
	teamtest.RequireNoError(t, getError(f.SendMessage(ctx, user, ann.Name, "Hello")))
	teamtest.RequireError(t, <-result, errkind.Failed, "Hello")
	teamtest.RequireEqual(t, f.getMemberView(ann).UnreadCount, 1) // a failed consumer acknowledges nothing
}

func TestNoDeadlockIsReportedWhileAWorkerClaims(t *testing.T) {
	f, ctx := newFixture(t, makeAnnACommand), t.Context()
	f.startMembers(team.Working, ann)
	f.startMembers(team.Idle, lead)
	stopped := team.Status{Generation: 1, State: team.Stopped, ExitHandled: true}
	teamtest.RequireNoError(t, f.Store().Statuses().Write(bob.Name, team.Status{}, stopped))
	for range 20 {
		result := make(chan error, 1)
		go func() {
			assignment, err := f.WaitAndClaimTask(ctx, ann, "")
			if err == nil {
				_, err = f.UpdateTask(ctx, ann, assignment.Task.ID, team.TaskPatch{Status: "completed"})
			}
			result <- err
		}()
		teamtest.WaitUntil(t, "ann is idle", func() bool { return f.getMemberView(ann).State == team.Idle })
		f.addTasks(team.TaskSpec{Subject: "Work"})
		for len(result) == 0 {
			quiescence, err := f.DetectQuiescence(ctx, system, f.roster)
			teamtest.RequireNoError(t, err)
			if quiescence != nil {
				teamtest.RequireEqual(t, quiescence.DeadlockReason, "")
			}
		}
		teamtest.RequireNoError(t, <-result)
	}
	teamtest.RequireNoError(t, f.SendDeferredMessage(ctx, ann, "lead", "Done"))
	f.addTasks(team.TaskSpec{Subject: "Orphan", Owner: bob.Name})
	quiescence, err := f.DetectQuiescence(ctx, system, f.roster)
	teamtest.RequireNoError(t, err)
	teamtest.RequireContains(t, quiescence.DeadlockReason, "assigned to bob, who is stopped")
	teamtest.RequireEqual(t, quiescence.LeadIdle && quiescence.HasDeferredReports, true)
}
