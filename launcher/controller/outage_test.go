package controller

import (
	"testing"
	"testing/synctest"
	"time"

	"teams/team"
	"teams/team/store"
)

func TestOneOutageMakesOneNotice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startController(t, nil)
		setOutage := func(member string, state team.State, outage team.Outage) {
			f.update(store.TopicStatus, func(data *teamData) {
				status := data.statuses[member]
				status.State, status.Outage = state, outage
				data.statuses[member] = status
			})
			advanceTime(time.Second)
		}
		setOutage("ann", team.Retrying, team.Outage{Since: time.Now()}) // the agent's own retry
		f.assertCallCount("warning", 0)
		failed := team.Outage{Since: time.Now(), FailureCount: 1}
		for outageCount := 1; outageCount <= 2; outageCount++ {
			setOutage("ann", team.Retrying, failed)
			setOutage("boss", team.Retrying, failed)
			setOutage("ann", team.Working, team.Outage{})
			setOutage("boss", team.Working, team.Outage{})
			f.assertCallCount("warning", outageCount)
		}
	})
}
