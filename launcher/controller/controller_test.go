package controller

import (
	"errors"
	"io/fs"
	"testing"
	"testing/synctest"
	"time"

	"teams/launcher/supervisor/runner"
	"teams/team"
	"teams/team/store"
)

var errDisk = errors.New("disk error")

func runInBubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func addPendingMember(data *teamData) {
	data.roster.Members = append(data.roster.Members, team.Member{Name: "bob", Agent: team.Claude, Generation: 1})
}

func newDeadlock(completedCount int) *team.Quiescence {
	return &team.Quiescence{Counts: team.TaskCounts{Total: 200, Completed: completedCount}, DeadlockReason: "#9 is open", LeadIdle: true}
}

// useCommandRun makes the team an ExitWhenDone run of command members, without a lead.
func useCommandRun(data *teamData) {
	data.roster.Run.ExitWhenDone = true
	data.roster.Lead = ""
	for index := range data.roster.Members {
		data.roster.Members[index].Agent = team.Command
	}
}

func TestPaneStart(t *testing.T) {
	runInBubble(t, "opened once, then timed out", func(t *testing.T) {
		f := startController(t, nil)
		f.update(store.TopicRoster, addPendingMember)
		f.assertCallCount("open bob", 1)
		advanceTime(PaneStartTimeout + time.Second)
		f.assertCallCount("open bob", 1)
		f.assertCallCount("notice boss: bob has failed: "+PaneStartTimeoutReason, 1)
	})
	runInBubble(t, "opened by another process first", func(t *testing.T) {
		f := startController(t, func(data *teamData) {
			addPendingMember(data)
			data.specTimes["bob"] = time.Now()
		})
		f.assertCallCount("open bob", 0)
		advanceTime(foreignPaneTimeout)
		f.assertCallCount("open bob", 1)
	})
	runInBubble(t, "backend error", func(t *testing.T) {
		f := startController(t, func(data *teamData) { data.failures["open"] = errDisk })
		f.update(store.TopicRoster, addPendingMember)
		f.assertCallCount("notice boss: bob has failed: its pane could not be opened: disk error", 1)
	})
}

func TestMemberExit(t *testing.T) {
	for _, testCase := range []struct {
		name       string
		change     func(*teamData)
		callCounts map[string]int
	}{
		{"supervisor killed", func(*teamData) {},
			map[string]int{"kill ann": 1, "restart ann": 1, "open ann": 1, "release ann": 0, "notice": 0}},
		{"supervisor killed too often", func(data *teamData) {
			data.statuses["ann"] = team.Status{RunID: "run", Generation: 1, RestartCount: runner.MaxRestarts}
		}, map[string]int{"restart": 0, "notice boss: ann has failed: its supervisor was killed. Its work is pending again: task #3.": 1}},
		{"supervisor killed after a stop request", func(data *teamData) { data.roster.Members[1].StopRequested = true },
			map[string]int{"restart": 0, "status ann stopped": 1, "deferred boss: ann has stopped.": 1, "notice": 0}},
		{"clean exit", func(data *teamData) {
			data.exitMember("ann", team.Stopped, "")
			data.roster.Members = append(data.roster.Members, team.Member{Name: "helper", Parent: "ann"})
		}, map[string]int{"kill": 0, "stop helper": 1, "notice boss: ann has stopped.": 1}},
		{"notice fails", func(data *teamData) {
			data.exitMember("ann", team.Failed, "exit 1")
			data.failures["notice"] = errDisk
		}, map[string]int{"warning ann has exited, and boss was not notified": 1, "status ann failed": 1}},
	} {
		runInBubble(t, testCase.name, func(t *testing.T) {
			f := startController(t, func(data *teamData) { data.activeTaskIDs["ann"] = []string{"3"} })
			f.update("", func(data *teamData) { // no topic: a killed process publishes nothing
				data.running["ann"] = false
				testCase.change(data)
			})
			advanceTime(5 * time.Second)
			f.assertCallCount("approvals ann", 1)
			for call, expected := range testCase.callCounts {
				f.assertCallCount(call, expected)
			}
		})
	}
}

func TestErrorIsReportedOnceAndRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startController(t, nil)
		f.update("", func(data *teamData) {
			data.exitMember("ann", team.Stopped, "")
			data.failures["release"] = errDisk
		})
		advanceTime(time.Minute)
		f.assertCallCount("warning disk error", 1)
		f.update("", func(data *teamData) { clear(data.failures) })
		advanceTime(retryInterval)
		f.assertCallCount("status ann stopped", 1)
	})
}

func TestLabelsAreSetOnChangeAndIdleTeamIsNotPolled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startController(t, nil)
		f.update(store.TopicStatus, func(data *teamData) {
			data.setState("ann", team.Waiting, "")
			data.setState("boss", team.Working, "")
		})
		f.assertCallCount("label ann waiting\nlabel boss working", 1)
		f.update(store.TopicTasks, func(*teamData) {})
		advanceTime(time.Hour)
		f.assertCallCount("label", 4)
		f.assertCallCount("view", 3)
		f.assertCallCount("pin", 1)
	})
}

func TestLimitsHoldWhateverElseFails(t *testing.T) {
	for name, injectFault := range map[string]func(*teamData){
		"no fault":          func(*teamData) {},
		"unreadable tasks":  func(data *teamData) { data.failures["view"] = errDisk },
		"locked tasks":      func(data *teamData) { data.isTaskLocked = true },
		"unreadable roster": func(data *teamData) { data.failures["roster"] = errDisk },
		"full inbox":        func(data *teamData) { data.failures["notice"] = errDisk },
	} {
		runInBubble(t, "time limit with "+name, func(t *testing.T) {
			f := startController(t, func(data *teamData) {
				injectFault(data)
				data.roster.Run.Deadline = time.Now().Add(time.Minute)
			})
			advanceTime(time.Minute - startupDebounce - time.Millisecond)
			f.assertOutcome("")
			advanceTime(time.Millisecond)
			f.assertOutcome("6 the time limit was reached")
			f.assertCallCount("end the time limit", 1)
		})
		runInBubble(t, "token limit with "+name, func(t *testing.T) {
			f := startController(t, func(data *teamData) {
				injectFault(data)
				data.roster.Run.MaxTokens = 100
			})
			f.update(store.TopicStatus, func(data *teamData) { data.usedTokens = 100 })
			f.assertOutcome("6 the budget of 100 tokens is spent")
		})
	}
}

func TestLimitSignalsSupervisorsIfRosterCannotBeWritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startController(t, func(data *teamData) {
			data.failures["end"] = errDisk
			data.roster.Run.Deadline = time.Now()
		})
		f.assertOutcome("6 the time limit")
		f.assertCallCount("signal supervisors", 1)
	})
}

func TestBudgetWarningIsSentOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startController(t, func(data *teamData) { data.roster.Run.MaxTokens = 100 })
		for _, usedTokens := range []int64{79, 80, 99} {
			f.update(store.TopicStatus, func(data *teamData) { data.usedTokens = usedTokens })
		}
		f.assertCallCount("notice", 1)
		f.assertCallCount("notice boss: The team has used 80 of", 1)
		f.assertOutcome("")
	})
}

func TestOutcomeInterruptsBlockedEvaluation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startController(t, func(data *teamData) { data.isTaskLocked = true })
		f.update(store.TopicRoster, func(data *teamData) { data.roster.Run.Outcome = &team.Outcome{Reason: "down"} })
		f.assertOutcome("0 down")
	})
}

func TestLeadGetsEachResultOnceBeforeRunEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startController(t, func(data *teamData) { data.roster.Run.ExitWhenDone = true })
		setQuiescence := func(data *teamData) {
			data.quiescence = &team.Quiescence{Counts: team.TaskCounts{Total: len(data.tasks), Completed: len(data.tasks)}, LeadIdle: true}
		}
		for _, taskID := range []string{"1", "2"} {
			f.update(store.TopicTasks, func(data *teamData) {
				data.tasks = append(data.tasks, &team.Task{ID: taskID, Status: team.Completed, Subject: "Subject " + taskID, Owner: "ann"})
				setQuiescence(data)
			})
			advanceTime(time.Minute)
			f.assertOutcome("")
		}
		f.assertCallCount("Subject 1", 1)
		f.assertCallCount("Subject 2", 1)
		f.update(store.TopicStatus, func(data *teamData) {
			setQuiescence(data)
			data.quiescence.HasDeferredReports = true
		})
		f.assertCallCount("notice boss", 3)
		f.update(store.TopicStatus, setQuiescence)
		f.assertOutcome("0 the work is done")
	})
}

func TestDeadlockIsReportedOnceToIdleLead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startController(t, func(data *teamData) {
			data.quiescence = newDeadlock(0)
			data.quiescence.LeadIdle = false
		})
		advanceTime(time.Minute)
		f.assertCallCount("Deadlock", 0)
		for range 2 {
			f.update(store.TopicStatus, func(data *teamData) { data.quiescence = newDeadlock(0) })
			advanceTime(time.Minute)
			f.assertCallCount("notice boss: Deadlock", 1)
		}
		f.assertOutcome("")
	})
}

func TestProgressBetweenSnapshotsIsNoDeadlock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startController(t, useCommandRun)
		for completedCount := range 100 {
			f.update(store.TopicTasks, func(data *teamData) { data.quiescence = newDeadlock(completedCount) })
		}
		f.assertCallCount("Deadlock", 0)
		f.assertOutcome("")
		advanceTime(commandGracePeriod)
		f.assertCallCount("notice human: Deadlock", 1)
		f.assertOutcome("1 deadlock")
	})
}

func TestOutcome(t *testing.T) {
	allCompleted := team.TaskCounts{Total: 1, Completed: 1}
	for _, testCase := range []struct {
		name      string
		configure func(*teamData)
		minDelay  time.Duration
		expected  string
	}{
		{"every member exited", func(data *teamData) {
			data.exitMember("boss", team.Stopped, "")
			data.exitMember("ann", team.Stopped, "")
		}, 0, "0 every member has stopped"},
		{"lead failed", func(data *teamData) {
			data.roster.Run.ExitWhenDone = true
			data.setState("boss", team.Failed, "529")
		}, 0, "1 the lead is failed: 529"},
		{"teammate failed", func(data *teamData) {
			data.roster.Run.ExitWhenDone = true
			data.setState("ann", team.Failed, "529")
			data.quiescence = &team.Quiescence{LeadIdle: true}
		}, 0, "1 ann failed: 529"},
		{"commands wait for a first task", func(data *teamData) {
			useCommandRun(data)
			data.quiescence = &team.Quiescence{LeadIdle: true}
		}, firstTaskGracePeriod, "0 the work is done"},
		{"a command is the work", func(data *teamData) {
			useCommandRun(data)
			data.quiescence = &team.Quiescence{LeadIdle: true, CommandMemberActive: true}
		}, time.Hour, ""},
		{"deadlock notice fails", func(data *teamData) {
			useCommandRun(data)
			data.quiescence = newDeadlock(0)
			data.failures["notice"] = errDisk
		}, commandGracePeriod, "1 deadlock"},
		{"completion notice fails", func(data *teamData) {
			data.roster.Run.ExitWhenDone = true
			data.tasks = []*team.Task{{ID: "1", Status: team.Completed, Owner: "ann"}}
			data.quiescence = &team.Quiescence{Counts: allCompleted, LeadIdle: true}
			data.failures["notice"] = errDisk
		}, 0, "1 the results were not delivered to the lead: disk error"},
		{"team deleted", func(data *teamData) { data.failures["roster"] = fs.ErrNotExist }, 0, "error file does not exist"},
	} {
		runInBubble(t, testCase.name, func(t *testing.T) {
			f := startController(t, testCase.configure)
			if testCase.minDelay > 0 {
				advanceTime(testCase.minDelay - time.Millisecond)
				f.assertOutcome("")
				advanceTime(time.Millisecond)
			}
			f.assertOutcome(testCase.expected)
		})
	}
}

func TestElection(t *testing.T) {
	runInBubble(t, "foreground launcher was killed", func(t *testing.T) {
		f := newFakeTeam(t, func(data *teamData) { data.roster.Run.Foreground = true })
		go RunWhenElected(t.Context(), f.buildConfig())
		advanceTime(time.Hour)
		f.assertCallCount("end", 0)
		close(f.elected)
		synctest.Wait()
		f.assertCallCount("end the command that ran the team has exited\nlease released", 1)
	})
	runInBubble(t, "controller fails", func(t *testing.T) {
		f := newFakeTeam(t, func(data *teamData) { data.failures["watch"] = errDisk })
		close(f.elected)
		RunWhenElected(t.Context(), f.buildConfig())
		f.assertCallCount("warning the controller stopped: disk error", 1)
		f.assertCallCount("lease released", 1)
	})
}
