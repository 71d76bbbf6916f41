package lifecycle_test

import (
	"encoding/json/v2"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"teams/internal/logging"
	"teams/internal/mockmodel"
	"teams/internal/proc"
	"teams/internal/testenv"
	"teams/team"
)

const (
	limitSleepingTeam = "members: [{name: ann, command: [sleep, 1000]}, {name: bob, command: [sleep, 1000]}]\ntasks: [{subject: A}]"
	limitWorker       = `"while id=$(teams task claim --wait); do teams task done $id --result ok; done"`
	// limitMaxShutdownTime is below the minute after which a wait for the task lock fails by itself.
	limitMaxShutdownTime = 45 * time.Second
)

// limitFixture is a user with one team, named api.
type limitFixture struct {
	*testenv.Env
	t *testing.T
}

func newLimitFixture(t *testing.T, teamYAML string) limitFixture {
	t.Parallel()
	env := testenv.New(t)
	env.UseTeams()
	env.WriteFile("team.yaml", "name: api\n"+teamYAML)
	return limitFixture{env, t}
}

func (f limitFixture) getStatePath(path string) string {
	return filepath.Join(f.Home, ".local/state/teams/api", path)
}

func (f limitFixture) startDetached() {
	f.MustRun("teams", "up", "-f", "team.yaml", "--detach", "--teammate-mode", "headless")
}

// startRun starts `teams run`, and returns once member has started. wait returns the command's result.
func (f limitFixture) startRun(member string, flags ...string) (wait func() testenv.Result) {
	var stderr strings.Builder
	command := f.Command(f.t.Context(), "teams", append([]string{"run", "-f", "team.yaml"}, flags...)...)
	command.Stderr = &stderr
	f.RequireNoError(command.Start())
	f.WaitUntil(member+" is ready", func() bool {
		return strings.Contains(f.ReadFile(f.getStatePath("members/"+member+".json")), `"announced"`)
	})
	return func() testenv.Result {
		defer time.AfterFunc(limitMaxShutdownTime, func() { _ = command.Process.Kill() }).Stop()
		_ = command.Wait() // the caller checks the exit code
		return testenv.Result{Stderr: stderr.String(), ExitCode: command.ProcessState.ExitCode()}
	}
}

func (f limitFixture) lockTasks() *flock.Flock {
	lock := flock.New(f.getStatePath("locks/tasks"))
	f.RequireNoError(lock.Lock())
	f.t.Cleanup(func() { f.RequireNoError(lock.Close()) })
	return lock
}

// assertEnded requires the exit code and the error text of result, and that no process is left.
func (f limitFixture) assertEnded(result testenv.Result, exitCode int, stderrPart string) {
	f.t.Helper()
	if result.ExitCode != exitCode || !strings.Contains(result.Stderr, stderrPart) {
		f.t.Fatalf("exit code %d, expected %d with %q:\n%s", result.ExitCode, exitCode, stderrPart, result.Stderr)
	}
	for _, pid := range f.ListProcesses() {
		f.t.Errorf("a process is left: %q", proc.ReadArgs(pid))
	}
}

func TestTimeLimitHoldsWithUnreadableTask(t *testing.T) {
	f := newLimitFixture(t, limitSleepingTeam)
	wait := f.startRun("bob", "--timeout", "3s")
	f.RequireNoError(os.Mkdir(f.Home+"/.claude/tasks/api/9.json", 0o700))
	f.assertEnded(wait(), 6, "time limit")
}

func TestTimeLimitHoldsWhileTasksAreLocked(t *testing.T) {
	f := newLimitFixture(t, limitSleepingTeam)
	wait := f.startRun("bob", "--timeout", "3s")
	f.lockTasks()
	f.assertEnded(wait(), 6, "time limit")
}

func TestTokenLimitHoldsWhileTasksAreLocked(t *testing.T) {
	f := newLimitFixture(t, "goal: Answer")
	locked := make(chan struct{})
	model := mockmodel.NewServer(func(mockmodel.Request) mockmodel.Reply {
		select {
		case <-locked:
		case <-t.Context().Done():
		}
		return mockmodel.TextReply("The answer")
	})
	t.Cleanup(model.Close)
	f.UseClaude(model)
	wait := f.startRun("team-lead", "--max-tokens", "1")
	f.lockTasks()
	close(locked)
	f.assertEnded(wait(), 6, "budget")
}

func TestDeadlockEndsRunWhenUserInboxIsFull(t *testing.T) {
	f := newLimitFixture(t, `members: [{name: ann, command: "until [ -e proceed ]; do sleep 0.05; done"}]`+"\ntasks: [{subject: A}]")
	wait := f.startRun("ann")
	messages := make([]team.Message, team.MaxInboxMessages)
	for index := range messages {
		messages[index] = team.Message{From: team.System, Text: "notice", ID: fmt.Sprint(index)}
	}
	data, err := json.Marshal(messages)
	f.RequireNoError(err)
	f.WriteFile(f.Home+"/.claude/teams/api/inboxes/human.json", string(data))
	f.WriteFile("proceed", "")
	f.assertEnded(wait(), 1, "deadlock")
}

func TestDownEndsProcessesWhileTasksAreLocked(t *testing.T) {
	f := newLimitFixture(t, "lead: {command: 'teams task claim >>claims; exec sleep 1000'}\ntasks: [{subject: A}]")
	f.startDetached()
	f.WaitUntil("the claim", func() bool { return f.ReadFile("claims") == "1\n" })
	lock := f.lockTasks()
	startTime := time.Now()
	f.assertEnded(f.Run("teams", "down"), 0, "")
	if elapsed := time.Since(startTime); elapsed > limitMaxShutdownTime {
		t.Errorf("down took %s", elapsed)
	}
	f.RequireNoError(lock.Close())
	f.MustRun("teams", "resume", "--detach")
	f.WaitUntil("the task is released and claimed again", func() bool { return f.ReadFile("claims") == "1\n1\n" })
}

func TestTeamOutlivesItsExecutable(t *testing.T) {
	t.Parallel()
	t.Run("hard link", func(t *testing.T) { testLimitDeletedExecutable(t, "/tmp") })
	t.Run("copy from another file system", func(t *testing.T) { testLimitDeletedExecutable(t, "/dev/shm") })
}

// testLimitDeletedExecutable deletes the executable of a running team whose TMPDIR is in tempParent.
func testLimitDeletedExecutable(t *testing.T, tempParent string) {
	f := newLimitFixture(t, `lead: {command: "until [ -e proceed ]; do sleep 0.05; done; teams spawn ann && exec sleep 1000"}`)
	model := mockmodel.NewServer(func(mockmodel.Request) mockmodel.Reply { return mockmodel.TextReply("ok") })
	t.Cleanup(model.Close)
	f.UseClaude(model)
	built, err := filepath.EvalSymlinks(f.BinDir + "/teams")
	f.RequireNoError(err)
	installed := f.Root + "/teams-1.0"
	f.MustRun("cp", built, installed)
	f.LinkProgram("teams", installed)
	tempDir, err := os.MkdirTemp(tempParent, "pin")
	f.RequireNoError(err)
	t.Cleanup(func() { f.RequireNoError(os.RemoveAll(tempDir)) })
	f.Setenv("TMPDIR=" + tempDir)
	f.startDetached()
	f.RequireNoError(os.Remove(installed))
	f.RequireNoError(os.Remove(f.BinDir + "/teams"))

	f.WaitUntil("the pinned executable", func() bool {
		_, err := os.Stat(f.getStatePath("run/bin/teams"))
		return err == nil
	})
	f.WriteFile("proceed", "")
	f.WaitUntil("ann is idle", func() bool { return strings.Contains(f.ReadFile(f.getStatePath("members/ann.json")), `"idle"`) })
	f.MustRun(built, "send", "ann", "after the upgrade")
	f.WaitUntil("ann has finished a turn", func() bool {
		var status team.Status
		err := json.Unmarshal([]byte(f.ReadFile(f.getStatePath("members/ann.json"))), &status)
		return err == nil && status.TurnCount > 0 && status.State == team.Idle
	})
	f.assertEnded(f.WithVars("TMPDIR=/tmp").Run(built, "down"), 0, "")
	if left, err := filepath.Glob(tempDir + "/teams-*"); err != nil || len(left) > 0 {
		t.Errorf("runtime directories are left: %q, %v", left, err)
	}
}

func formatLimitWorkers(count int) string {
	teamYAML := "members:\n"
	for index := range count {
		teamYAML += fmt.Sprintf("  - {name: w%d, command: %s}\n", index, limitWorker)
	}
	return teamYAML
}

func TestLowFileLimitIsRefusedWithNoProcessLeft(t *testing.T) {
	f := newLimitFixture(t, formatLimitWorkers(40)+"tasks: [{subject: A}]")
	const script = "ulimit -n 64 && exec teams run -f team.yaml"
	f.assertEnded(f.Run("sh", "-c", script), 1, "ulimit -n")
	f.WriteFile("team.yaml", formatLimitWorkers(10)+"tasks: [{subject: A}]") // the largest team that the limit allows
	f.assertEnded(f.Run("sh", "-c", script), 0, "1 of 1")
}

func TestManyWorkersOnTaskChainReportNoDeadlock(t *testing.T) {
	teamYAML := formatLimitWorkers(63) + "tasks:\n  - {subject: First}\n"
	for index := range 199 {
		teamYAML += fmt.Sprintf("  - {subject: Next, after: %d}\n", index+1)
	}
	f := newLimitFixture(t, teamYAML)
	result := f.Run("teams", "run", "-f", "team.yaml")
	f.assertEnded(result, 0, "200 of 200")
	if strings.Contains(result.Stderr, "Deadlock") {
		t.Errorf("a deadlock was reported:\n%s", result.Stderr)
	}
}

func TestMemberLogIsRotatedButAnswerIsWhole(t *testing.T) {
	const outputBytes = 5 * logging.DefaultMaxBytes / 2
	printCommand := fmt.Sprintf("yes 123456789 | head -c %d; echo last", outputBytes)
	f := newLimitFixture(t, fmt.Sprintf("lead: {command: %q}\nmembers: [{name: ann, command: %q}]",
		"until [ -e printed ]; do sleep 0.05; done; "+printCommand, printCommand+"; : >printed"))
	result := f.Run("teams", "run", "-f", "team.yaml")
	f.assertEnded(result, 0, "")
	if expected := outputBytes + len("last\n"); len(result.Stdout) != expected {
		t.Errorf("the answer has %d bytes, expected %d", len(result.Stdout), expected)
	}
	logPath := f.getStatePath("logs/ann.log")
	retained := f.ReadFile(logPath+logging.RotatedSuffix) + f.ReadFile(logPath)
	if len(retained) > 2*logging.DefaultMaxBytes || !strings.HasSuffix(retained, "last\n") {
		t.Errorf("ann's logs have %d bytes, expected at most %d that end with the last line", len(retained), 2*logging.DefaultMaxBytes)
	}
}

func TestDebugLogRecordsTransitions(t *testing.T) {
	f := newLimitFixture(t, formatLimitWorkers(1)+"tasks: [{subject: A}]")
	f.WithVars("TEAMS_LOG_LEVEL=debug", "API_KEY=s3cret").MustRun("teams", "run", "-f", "team.yaml")
	log := f.ReadFile(f.getStatePath("logs/" + logging.FileName))
	if !strings.Contains(log, `"msg":"state transition","process":"supervisor/w0"`) || strings.Contains(log, "s3cret") {
		t.Errorf("expected a transition and no secret in:\n%s", log)
	}
}
