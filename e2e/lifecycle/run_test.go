package lifecycle_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
)

func TestRunCompletesDependencyChain(t *testing.T) {
	f := newFixture(t)
	teamYAML := "members:\n"
	for index := range 4 {
		teamYAML += fmt.Sprintf("  - {name: w%d, command: %s}\n", index, workerCommand)
	}
	teamYAML += "tasks:\n  - {subject: First}\n"
	for index := range 30 {
		teamYAML += fmt.Sprintf("  - {subject: Next, after: %d}\n", index+1)
	}
	teamFile := f.writeTeamFile(teamYAML)
	result := f.Run("teams", "run", "-f", teamFile, "--name", "api")
	f.assertSuccess(result)
	f.assertEqual("stdout", result.Stdout, "")
	f.assertContains(result.Stderr, "completed #31", "31 of 31")
	f.assertCleanedUp()

	events := f.parseEvents(f.runTeams("run", "-f", teamFile, "--json"))
	completedCount := 0
	for _, event := range events {
		if event.Kind == "task.completed" {
			completedCount++
		}
	}
	f.assertEqual("count of task.completed events", completedCount, 31)
	f.assertEqual("kind of the first event", events[0].Kind, "team.started")
	f.assertEqual("kind of the last event", events[len(events)-1].Kind, "result")
}

func TestRunExitCodeMatchesOutcome(t *testing.T) {
	f := newFixture(t)
	assertOutcome := func(expectedCode int, expectedStderr, teamYAML string, flags ...string) {
		t.Helper()
		f.assertExitCode(expectedCode, expectedStderr, append([]string{"run", "-f", f.writeTeamFile(teamYAML)}, flags...)...)
		f.assertCleanedUp()
	}
	const (
		crashingAnn  = "{name: ann, command: 'teams task claim; exit 3'}"
		workingBob   = "{name: bob, command: " + workerCommand + "}"
		assignedTask = "tasks: [{subject: A, owner: ann}]"
	)
	assertOutcome(1, "is assigned to ann, who is stopped", "members: [{name: ann, command: 'true'}, "+workingBob+"]\n"+assignedTask)
	assertOutcome(1, "deadlock", "members: ["+crashingAnn+"]\ntasks: [{subject: A}]")
	assertOutcome(1, "0 of 1 tasks", "lead: {command: 'true'}\ntasks: [{subject: A}]")
	assertOutcome(1, "the lead is failed", "lead: {command: 'sleep 0.2; exit 3'}")
	assertOutcome(6, "time limit", "members: [{name: ann, command: [sleep, 1000]}]\ntasks: [{subject: A}]", "--timeout", "200ms")
	assertOutcome(0, "1 of 1", "members: ["+crashingAnn+", "+workingBob+"]\n"+assignedTask)
}

func TestRunReadsGoalFromStdinAndPrintsLeadOutput(t *testing.T) {
	f := newFixture(t)
	teamFile := f.writeTeamFile(`lead: {command: "teams status --json | grep -o 'Count the files'"}`)
	result := f.RunWithStdin("Count the files", "teams", "run", "-f", teamFile)
	f.assertSuccess(result)
	f.assertEqual("stdout", result.Stdout, "Count the files\n")
}

func TestSignalToRunEndsTeam(t *testing.T) {
	f := newFixture(t)
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		runCommand, output := f.startInBackground("run", "-f", f.writeTeamFile(sleepingTeamYAML+"tasks: [{subject: A}]"))
		f.WaitUntil("the members to start", func() bool { return strings.Count(f.Run("teams", "status").Stdout, "working") == 3 })
		f.RequireNoError(runCommand.Process.Signal(signal))
		f.assertEqual("the exit code is 0", runCommand.Wait() == nil, false)
		if signal == syscall.SIGINT {
			f.assertContains(output.String(), "interrupted")
		} else {
			f.WaitUntil("the members to exit", func() bool { return len(f.listCommandLines()) == 0 })
		}
		f.assertCleanedUp()
	}
}
