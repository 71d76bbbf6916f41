package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"teams/backends"
	"teams/internal/agent"
	"teams/internal/prompt"
	"teams/launcher/supervisor/runner"
	"teams/team"
)

func TestMemberExitOrdersStatusAndOutcome(t *testing.T) {
	exitErr := errors.New("exit status 3")
	for _, testCase := range []struct {
		name, lead string
		isReady    bool
		exitErr    error
		calls      []string
		endCount   int
	}{
		{"teammate exits", "boss", true, nil, []string{"controller stopped", "status stopped"}, 0},
		{"teammate fails to start", "boss", false, exitErr, []string{"controller stopped", "status failed"}, 0},
		{"lead exits", "ann", true, nil, []string{"end the lead has exited", "controller stopped", "status stopped"}, 1},
		{"lead fails", "ann", true, exitErr, []string{"controller stopped", "status failed"}, 0},
		{"lead fails to start", "ann", false, exitErr, []string{"status failed", "end ann did not start: exit status 3", "last output"}, 1},
	} {
		t.Run(testCase.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := startSupervisor(t, func(data *teamData) { data.roster.Lead = testCase.lead })
				if testCase.isReady {
					f.startAgent()
				}
				f.exit <- testCase.exitErr
				f.assertCalls(testCase.calls...)
				assertEqual(t, "EndRun calls", f.countCalls("end "), testCase.endCount)
				assertEqual(t, "ready", f.getData().status.Ready, testCase.isReady)
			})
		})
	}
}

func TestRosterChangeStopsMember(t *testing.T) {
	for name, change := range map[string]func(*teamData){
		"stop request": func(data *teamData) { data.roster.Members = []team.Member{{Name: "ann", StopRequested: true}} },
		"outcome":      func(data *teamData) { data.roster.Run.Outcome = &team.Outcome{} },
		"deleted team": func(data *teamData) { data.failures = map[string]error{"roster": fs.ErrNotExist} },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := startSupervisor(t, func(data *teamData) { data.roster.Lead = "ann" })
				f.update(change)
				<-f.done
				assertEqual(t, "state", f.getData().status.State, team.Stopped)
				assertEqual(t, "EndRun calls", f.countCalls("end "), 0)
			})
		})
	}
}

func TestFailedStatusWriteIsRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startSupervisor(t, nil)
		f.update(func(data *teamData) { data.failures = map[string]error{"status": errors.New("disk full")} })
		f.startAgent()
		f.update(func(data *teamData) { data.failures = nil })
		assertEqual(t, "state before the retry", f.getData().status.State, team.Starting)
		time.Sleep(statusRetryInterval)
		f.assertCalls("status working")
	})
}

func TestRestartKeepsSessionAndPermissionMode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startSupervisor(t, func(data *teamData) { data.roster.Members[0].Worktree = true })
		directory, err := f.session.PrepareWorkspace(t.Context())
		assertEqual(t, "error from PrepareWorkspace", err, nil)
		assertEqual(t, "directory", directory, os.TempDir())
		f.startAgent()
		f.report(runner.AgentEvent{Kind: runner.SessionChanged, SessionID: "s1"})
		f.report(runner.AgentEvent{Kind: runner.PermissionChanged, Permission: team.Plan})
		f.report(runner.AgentEvent{Kind: runner.ProcessCrashed, Reason: "killed"})
		f.assertCalls("warning ann crashed (killed)")
		config, err := f.session.BeginAttempt(t.Context())
		assertEqual(t, "error from BeginAttempt", err, nil)
		config.SystemPrompt = ""
		assertEqual(t, "config", config, runner.AttemptConfig{
			SessionID: "s1", Permission: team.Plan, RestartCount: 1, Choice: team.AgentChoice{Agent: team.Claude},
			StallTimeoutMillis: team.DefaultStallTimeout.Milliseconds(),
			SuspendAfterMillis: team.DefaultSuspendAfter.Milliseconds(),
		})
	})
}

func TestApprovalRequestTimeout(t *testing.T) {
	for _, testCase := range []struct {
		mode          backends.Mode
		timeout       time.Duration
		expectedDelay time.Duration
		isAllowed     bool
		bellCount     int
	}{
		{backends.Tmux, 0, time.Hour, true, 1},
		{backends.InProcess, time.Minute, time.Minute, false, 0},
		{backends.Headless, 0, 0, false, 0},
	} {
		t.Run(string(testCase.mode), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := startSupervisor(t, func(data *teamData) {
					data.roster.Run.Mode = testCase.mode
					data.roster.Run.ApprovalTimeoutMillis = testCase.timeout.Milliseconds()
				})
				defer time.AfterFunc(time.Hour, func() { f.approvals <- team.ApprovalResponse{Allow: true} }).Stop()
				startTime := time.Now()
				response, err := f.session.RequestApproval(t.Context(), team.ApprovalRequest{Text: "rm -r build"})
				assertEqual(t, "error", err, nil)
				assertEqual(t, "delay", time.Since(startTime), testCase.expectedDelay)
				assertEqual(t, "allowed", response.Allow, testCase.isAllowed)
				assertEqual(t, "bells", f.countCalls("bell"), testCase.bellCount)
				if !testCase.isAllowed {
					assertEqual(t, "comment", response.Comment, prompt.NoApproverDenial)
					f.assertCalls("warning ann was denied", "rm -r build")
				}
			})
		})
	}
}

func TestSessionForwardsPermissionCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startSupervisor(t, func(data *teamData) { data.activeTaskID = "1" })
		ctx := t.Context()
		assertEqual(t, "error", errors.Join(f.session.RecordDenial(ctx, "call"), f.session.AcquireFileLease(ctx, "/a")), nil)
		assertEqual(t, "WasDenied", fmt.Sprint(f.session.WasDenied(ctx, "call")), "true <nil>")
		assertEqual(t, "HasActiveTask", fmt.Sprint(f.session.HasActiveTask(ctx)), "true <nil>")
		assertEqual(t, "GetPostPlanMode", fmt.Sprint(f.session.GetPostPlanMode(ctx)), fmt.Sprint(team.Bypass, nil))
		f.update(func(data *teamData) { data.failures = map[string]error{"denial": errors.New("disk full")} })
		assertEqual(t, "the denial is recorded", f.session.RecordDenial(ctx, "other") == nil, false)
		f.assertCalls("lease /a", "warning a denial for ann was not recorded")
	})
}

func TestDebugLogContainsNoText(t *testing.T) {
	var log strings.Builder
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewJSONHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})))
	synctest.Test(t, func(t *testing.T) {
		f := startSupervisor(t, func(data *teamData) { data.roster.Lead = "ann" })
		f.startAgent()
		f.report(runner.AgentEvent{Kind: runner.InitialPromptReceived})
		f.addMessage(team.Message{From: "bob", Text: "secret"})
		f.acceptDelivery("secret")
		f.endTurn(agent.TurnEnd{Text: "secret"})
		f.assertNoDelivery(team.Idle)
	})
	assertContains(t, log.String(), `"event":"ready","from":"starting","to":"working"`, "delivery started", "delivery acknowledged")
	assertEqual(t, "the log contains message text", strings.Contains(log.String(), "secret"), false)
}
