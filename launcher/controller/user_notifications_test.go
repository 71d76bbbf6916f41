package controller

import (
	"testing"
	"testing/synctest"
	"time"

	"teams/team"
	"teams/team/store"
)

func TestUserIsNotifiedOnceOfEachEvent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startController(t, nil)
		f.update(store.TopicStatus, func(data *teamData) { data.setState("ann", team.Waiting, "Trust this directory?") })
		f.update(store.TopicStatus, func(data *teamData) { data.setState("boss", team.Working, "") })
		f.assertCallCount("notify question ann is waiting for you: Trust this directory?", 1)

		f.update(store.TopicStatus, func(data *teamData) { data.setState("ann", team.Failed, "billing") })
		f.update(store.TopicStatus, func(data *teamData) { data.setState("boss", team.Idle, "") })
		f.assertCallCount("notify failed ann failed: billing", 1)
		f.assertCallCount("notify ", 2)
	})
}

func TestUserIsNotifiedOfLongOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startController(t, func(data *teamData) {
			for name, status := range data.statuses {
				status.State = team.Retrying
				status.Outage = team.Outage{Since: time.Now(), Cause: "overloaded"}
				data.statuses[name] = status
			}
		})
		advanceTime(longOutageDuration - time.Second)
		f.assertCallCount("notify retrying", 0)
		advanceTime(time.Hour)
		f.update(store.TopicStatus, func(*teamData) {})
		f.assertCallCount("notify retrying", 1)
	})
}

func TestUserIsNotifiedAfterLeadHasReadResults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		counts := team.TaskCounts{Total: 1, Completed: 1}
		f := startController(t, func(data *teamData) {
			data.tasks = []*team.Task{{ID: "1", Status: team.Completed, Owner: "ann"}}
			data.quiescence = &team.Quiescence{Counts: counts}
		})
		f.assertCallCount("notify done", 0)
		for _, isLeadIdle := range []bool{true, false, true} {
			f.update(store.TopicStatus, func(data *teamData) { data.quiescence = &team.Quiescence{Counts: counts, LeadIdle: isLeadIdle} })
			f.assertCallCount("notify done", 1)
		}
	})
}
