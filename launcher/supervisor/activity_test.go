package supervisor

import (
	"testing"
	"testing/synctest"
	"time"

	"teams/internal/agent"
	"teams/internal/prompt"
	"teams/launcher/supervisor/runner"
	"teams/team"
)

// startWithTask returns a supervisor whose agent is in a turn with task 1.
func startWithTask(t *testing.T) *fixture {
	f := startSupervisor(t, nil)
	f.startAgent()
	f.update(func(data *teamData) { data.pendingTaskIDs = []string{"1"} })
	f.acceptDelivery("Subject 1")
	return f
}

func newBackgroundJob(text string) team.Activity {
	return team.Activity{Tool: "Bash", Text: text, StartedAt: time.Now(), Background: true}
}

func (f *fixture) reportBackground(work runner.BackgroundWork) {
	f.report(runner.AgentEvent{Kind: runner.BackgroundChanged, Background: work})
}

func (f *fixture) expireStallTimeout(runningCall team.Activity) {
	f.report(runner.AgentEvent{Kind: runner.StallTimeoutExpired, Activity: &runner.ActivityReport{RunningCall: runningCall}})
}

func TestMemberWaitsForBackgroundCommandWithoutReminder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startWithTask(t)
		job := newBackgroundJob("npm test")
		f.reportBackground(runner.BackgroundWork{Job: job})
		f.endTurn(agent.TurnEnd{})
		f.assertNoDelivery(team.Working)
		assertEqual(t, "activity", f.getData().status.Activity, job)

		f.expireStallTimeout(team.Activity{})
		f.assertCalls("warning ann has had no event", "notice boss: ann", "npm test")
		f.assertNoDelivery(team.Working)

		f.reportBackground(runner.BackgroundWork{EndedJob: job})
		f.acceptDelivery(prompt.JobEndedNotice(job))
		f.endTurn(agent.TurnEnd{})
		f.acceptDelivery(prompt.TaskReminder)
	})
}

func TestCommandOfEndedTaskIsNotAwaited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startWithTask(t)
		job := newBackgroundJob("./app")
		f.update(func(data *teamData) {
			data.activeTaskID = ""
			data.taskEndedAt = job.StartedAt.Add(time.Second)
		})
		f.reportBackground(runner.BackgroundWork{Job: job})
		f.endTurn(agent.TurnEnd{})
		f.assertNoDelivery(team.Idle)
		f.reportBackground(runner.BackgroundWork{EndedJob: job})
		f.assertNoDelivery(team.Idle)

		f.reportBackground(runner.BackgroundWork{Job: job, IsSubagent: true})
		f.assertNoDelivery(team.Working)
		f.reportBackground(runner.BackgroundWork{Job: job})
		f.update(func(data *teamData) { data.pendingTaskIDs = []string{"2"} })
		f.acceptDelivery("Subject 2")
	})
}

func TestRunningToolIsReportedOnceAndNeverRestarted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startWithTask(t)
		call := team.NewActivity("Bash", "make", time.Now())
		f.expireStallTimeout(call)
		f.expireStallTimeout(call)
		assertEqual(t, "notices to the lead", f.countCalls("notice boss"), 1)
		assertEqual(t, "warnings", f.countCalls("warning"), 1)
		assertEqual(t, "activity", f.getData().status.Activity, call)
		f.assertNoDelivery(team.Working)
	})
}

func TestStallTimeoutIsIgnoredUnlessEventIsDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startSupervisor(t, nil)
		f.startAgent()
		f.expireStallTimeout(team.Activity{})
		f.assertNoDelivery(team.Idle)
		f.report(runner.AgentEvent{Kind: runner.TurnStarted})
		f.report(runner.AgentEvent{Kind: runner.Blocked, Reason: "a dialog"})
		f.expireStallTimeout(team.Activity{})
		f.report(runner.AgentEvent{Kind: runner.Blocked})
		f.report(runner.AgentEvent{Kind: runner.RequestRetried, Reason: "overloaded", RetryAt: time.Now().Add(time.Hour)})
		f.expireStallTimeout(team.Activity{})
		f.assertNoDelivery(team.Retrying)
		assertEqual(t, "stall warnings", f.countCalls("stalled"), 0)
	})
}

func TestRepeatedStallsBecomeOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startWithTask(t)
		f.report(runner.AgentEvent{Kind: runner.SessionChanged, SessionID: "s1"})
		for range maxStallWarnings + 1 {
			f.report(runner.AgentEvent{Kind: runner.TurnStarted})
			f.expireStallTimeout(team.Activity{})
			assertEqual(t, "error from WaitForRestart", f.session.WaitForRestart(t.Context()), nil)
			f.startAgent()
		}
		assertEqual(t, "stall warnings", f.countCalls("warning ann stalled"), maxStallWarnings)
		assertEqual(t, "state", f.getData().status.State, team.Retrying)
		assertEqual(t, "task", f.getData().activeTaskID, "1")
	})
}
