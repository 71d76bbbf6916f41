package runner

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"teams/internal/agent"
	"teams/team"
)

var errExit = errors.New("exit status 1")

// fakeSession records calls. Its queries fail, like those of a lost connection.
type fakeSession struct {
	directory       string
	deliveries      chan Delivery
	newMessages     chan struct{}
	restartRequests chan struct{}

	mutex  sync.Mutex
	config AttemptConfig
	calls  []string
}

func (s *fakeSession) recordCall(call string) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.calls = append(s.calls, call)
	return nil
}

func (s *fakeSession) assertCalls(t *testing.T, expected string) {
	t.Helper()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if actual := strings.Join(s.calls, " "); actual != expected {
		t.Errorf("calls = %q, expected %q", actual, expected)
	}
}

func (s *fakeSession) PrepareWorkspace(context.Context) (string, error) { return s.directory, nil }

func (s *fakeSession) BeginAttempt(context.Context) (AttemptConfig, error) {
	return s.config, s.recordCall("begin")
}

func (s *fakeSession) ReportEvent(_ context.Context, event AgentEvent) error {
	switch event.Kind {
	case ProcessCrashed:
		s.config.RestartCount++
	case ActivityReported: // debounced, so it has no fixed position among the calls
		return nil
	case SessionRejected:
		s.config.SessionID = ""
	default:
	}
	return s.recordCall(string(event.Kind))
}

func (s *fakeSession) NextDelivery(ctx context.Context) (Delivery, error) {
	select {
	case delivery := <-s.deliveries:
		return delivery, nil
	case <-ctx.Done():
		return Delivery{}, ctx.Err()
	}
}

func (s *fakeSession) ExtendDelivery(_ context.Context, deliveryID string, maxBytes int) (string, error) {
	return fmt.Sprintf("%s+%d", deliveryID, maxBytes), nil
}

func (s *fakeSession) WaitForRestart(ctx context.Context) error {
	select {
	case <-s.restartRequests:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *fakeSession) WaitForMessages(ctx context.Context) error {
	select {
	case <-s.newMessages:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *fakeSession) AckDelivery(_ context.Context, id string) error {
	return s.recordCall("ack:" + id)
}

func (s *fakeSession) RejectDelivery(_ context.Context, id, reason string) error {
	return s.recordCall("reject:" + id + ":" + reason)
}

func (s *fakeSession) BuildContextPrompt(context.Context) (string, error) { return "", errExit }
func (s *fakeSession) HasActiveTask(context.Context) (bool, error)        { return false, errExit }
func (s *fakeSession) WaitForPromptCache(context.Context) error           { return nil }
func (s *fakeSession) ListAllowRules(context.Context) ([]string, error)   { return nil, errExit }
func (s *fakeSession) WasDenied(context.Context, string) (bool, error)    { return false, errExit }

func (s *fakeSession) GetPostPlanMode(context.Context) (team.PermissionMode, error) {
	return team.Bypass, errExit
}

func (s *fakeSession) RequestApproval(context.Context, team.ApprovalRequest) (team.ApprovalResponse, error) {
	return team.ApprovalResponse{}, errExit
}

func (s *fakeSession) RecordDenial(_ context.Context, callKey string) error {
	return s.recordCall("denial:" + callKey)
}

func (s *fakeSession) AcquireFileLease(_ context.Context, path string) error {
	return s.recordCall("lease:" + strings.Replace(path, s.directory, "DIR", 1))
}

// fakeAdapter is an adapter whose agent is a function.
type fakeAdapter struct {
	agent.Adapter
	run func(context.Context, agent.Supervisor) error
}

func (a fakeAdapter) Run(ctx context.Context, _ agent.RunConfig, supervisor agent.Supervisor) error {
	return a.run(ctx, supervisor)
}

type receiverFunc func(agent.Delivery) error

func (f receiverFunc) Deliver(_ context.Context, delivery agent.Delivery) error { return f(delivery) }

func newFixture(t *testing.T, run func(context.Context, agent.Supervisor) error) (Config, *fakeSession) {
	session := &fakeSession{directory: t.TempDir(), deliveries: make(chan Delivery), newMessages: make(chan struct{})}
	config := Config{
		Headless:           true,
		RuntimeDirPattern:  filepath.Join(t.TempDir(), "runtime-*"),
		TerminateProcesses: func(gracePeriod time.Duration) { _ = session.recordCall("terminate:" + gracePeriod.String()) },
	}
	if run != nil {
		config.Adapter = fakeAdapter{run: run}
	}
	return config, session
}

func assertError(t *testing.T, err error, expected string) {
	t.Helper()
	if actual := fmt.Sprint(err); actual != expected {
		t.Errorf("error = %q, expected %q", actual, expected)
	}
}

func TestRestartPolicy(t *testing.T) {
	newAgent := func(isReady bool, exitErr error) func(context.Context, agent.Supervisor) error {
		return func(_ context.Context, supervisor agent.Supervisor) error {
			if isReady {
				supervisor.ReportReady(nil)
			}
			return exitErr
		}
	}
	hang := func(ctx context.Context, _ agent.Supervisor) error {
		<-ctx.Done()
		return nil
	}
	const failedStart, completeAttempt = "begin terminate:50ms", "begin ready terminate:50ms"
	for _, testCase := range []struct {
		name, sessionID string
		run             func(context.Context, agent.Supervisor) error
		err, calls      string
	}{
		{"clean exit", "", newAgent(true, nil), "<nil>", completeAttempt},
		{"exit before readiness", "", newAgent(false, nil), "it exited before it was ready", failedStart},
		{"crashes", "", newAgent(true, errExit), "exit status 1, after 3 restarts",
			strings.Repeat(completeAttempt+" process.crashed ", MaxRestarts) + completeAttempt},
		{"unusable session", "s1", newAgent(false, errExit), "exit status 1",
			failedStart + " " + failedStart + " session.rejected " + failedStart},
		{"headless start timeout", "s1", hang, "it has not finished starting, and it has no terminal", "begin blocked terminate:50ms"},
	} {
		t.Run(testCase.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				config, session := newFixture(t, testCase.run)
				session.config.SessionID = testCase.sessionID
				assertError(t, Run(t.Context(), config, session), testCase.err)
				session.assertCalls(t, testCase.calls)
			})
		})
	}
}

func TestStopDropsActivityAndBoundsTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		config, session := newFixture(t, func(_ context.Context, supervisor agent.Supervisor) error {
			supervisor.AckInitialPrompt()
			supervisor.ReportTurnStart()
			cancel()
			supervisor.ReportReady(nil)
			supervisor.SetBlockedReason("dialog")
			supervisor.ReportTurnEnd(agent.TurnEnd{})
			supervisor.AddUsage(team.Usage{})
			supervisor.SetSessionID("s1")
			supervisor.SetPermissionMode(team.Plan)
			<-t.Context().Done() // it ignores the request to exit
			return nil
		})
		startTime := time.Now()
		assertError(t, Run(ctx, config, session), "<nil>")
		if elapsed := time.Since(startTime); elapsed != ExitGracePeriod {
			t.Errorf("Run returned after %s, expected %s", elapsed, ExitGracePeriod)
		}
		session.assertCalls(t, "begin prompt.received turn.started usage session.changed permission.changed terminate:2s")
	})
}

func TestDeliveryIsExtendedThenAcknowledgedOrRejected(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config, session := newFixture(t, nil)
		config.Adapter = fakeAdapter{run: func(_ context.Context, supervisor agent.Supervisor) error {
			supervisor.ReportReady(receiverFunc(func(delivery agent.Delivery) error {
				if delivery.ID == "d2" {
					return errors.New("closed")
				}
				<-delivery.NewMessages
				return session.recordCall(delivery.FetchMore(100))
			}))
			session.deliveries <- Delivery{ID: "d1"}
			session.newMessages <- struct{}{}
			session.deliveries <- Delivery{ID: "d2"}
			synctest.Wait()
			return nil
		}}
		assertError(t, Run(t.Context(), config, session), "<nil>")
		session.assertCalls(t, "begin ready d1+100 ack:d1 reject:d2:closed terminate:50ms")
	})
}

func TestPermissionQueriesFailClosed(t *testing.T) {
	config, session := newFixture(t, func(ctx context.Context, supervisor agent.Supervisor) error {
		supervisor.ReportReady(nil)
		response, err := supervisor.RequestApproval(ctx, team.ApprovalRequest{})
		if err == nil || response.Allow || !supervisor.WasDenied("call") || supervisor.GetPostPlanMode() != team.Manual {
			t.Error("a failed query granted a permission")
		}
		supervisor.RecordDenial("call")
		return supervisor.AcquireFileLease("link/../file")
	})
	assertError(t, Run(t.Context(), config, session), "<nil>")
	session.assertCalls(t, "begin ready denial:call lease:DIR/link/../file terminate:50ms")
}

func TestAgentKilledBeforeReadinessIsRestarted(t *testing.T) {
	config, session := newFixture(t, func(_ context.Context, supervisor agent.Supervisor) error {
		command := exec.Command("/bin/sh", "-c", "kill -9 $$")
		if err := supervisor.StartProcess(command); err != nil {
			return err
		}
		return command.Wait()
	})
	assertError(t, Run(t.Context(), config, session), "signal: killed, after 3 restarts")
}

func TestCommandRunsOnceInItsDirectory(t *testing.T) {
	config, session := newFixture(t, nil)
	config.Member.Command = []string{"/bin/sh", "-c", `test "$PWD" = "$0" && exit 3`, session.directory}
	assertError(t, Run(t.Context(), config, session), "exit status 3")
	session.directory = "/nonexistent"
	assertError(t, Run(t.Context(), config, session), "working directory: stat /nonexistent: no such file or directory")
}

func (*fakeSession) WaitForControl(ctx context.Context) (team.Control, error) {
	<-ctx.Done()
	return team.Control{}, ctx.Err()
}
