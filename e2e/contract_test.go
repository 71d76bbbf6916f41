package e2e_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"teams/internal/mockmodel"
	"teams/internal/testenv"
	"teams/team"
)

// TestContract checks the behaviour required of every adapter, with the real agent and a mock model.
// Agents start slowly, so all steps share one team: a lead and a worker, first headless and then resumed in tmux.
func TestContract(t *testing.T) {
	for _, driver := range listAgentDrivers() {
		t.Run(driver.agent, func(t *testing.T) {
			f := newFixture(t, "team-lead", "worker", "helper")
			driver.install(f.Env, f.model)
			suite := &contractSuite{fixture: f, driver: driver, lead: f.agents["team-lead"], worker: f.agents["worker"]}
			f.runSteps(t, step{"start", suite.checkStart}, step{"long message", suite.checkLongMessage})
			for _, mode := range []string{"headless", "tmux"} {
				suite.mode = mode
				if mode == "tmux" {
					f.runSteps(t, step{"resume", suite.checkResume})
				}
				f.runSteps(t,
					step{mode + "/idle delivery", suite.checkIdleDelivery},
					step{mode + "/mid-turn delivery", suite.checkMidTurnDelivery},
					step{mode + "/claim and check", suite.checkTaskClaimAndCompletion},
					step{mode + "/approval", suite.checkApproval},
					step{mode + "/file lease", suite.checkFileLease},
					step{mode + "/tokens", suite.checkTokenUsage},
					step{mode + "/API failure", suite.checkAPIFailure},
					step{mode + "/restart", suite.checkRestart},
				)
			}
			f.runSteps(t, step{"lead", suite.checkLeadTools}, step{"down", suite.checkShutdown}, step{"run", suite.checkUnattendedRun})
		})
	}
}

type contractSuite struct {
	*fixture
	driver       agentDriver
	lead, worker *mockAgent
	mode         string           // the teammate mode; also a suffix that makes file names and markers unique per mode
	workerHost   *testenv.SSHHost // nil if the teammates are local
}

// getWorkerFixture returns the fixture whose Project is the worker's directory, and whose processes include the worker.
func (s *contractSuite) getWorkerFixture() *fixture {
	if s.workerHost == nil {
		return s.fixture
	}
	directories, err := filepath.Glob(s.workerHost.GetRootDir() + "/teams/*/worktrees/worker")
	s.RequireNoError(err)
	env := s.workerHost.WithVars()
	env.T = s.T
	env.Project = directories[0]
	return &fixture{Env: env}
}

func (s *contractSuite) checkStart() {
	goal := "GOAL " + s.lead.newTrigger()
	brief := "BRIEF " + s.worker.newTrigger()
	teamFile := s.writeTeamFile(fmt.Sprintf(`
name: contract
lead: {agent: %[1]s, role: team-lead, permissionMode: default}
members:
  - {name: worker, agent: %[1]s, role: worker, brief: %[2]s}
`, s.driver.agent, brief))
	args := []string{"up", goal, "-f", teamFile, "--agent", s.driver.agent, "--teammate-mode", "headless", "--approval-timeout", "5m", "-d"}
	if s.workerHost != nil {
		args = append(args, "--host", s.workerHost.URL)
	}
	s.MustRun("teams", args...)
	for agent, prompt := range map[*mockAgent]string{s.lead: goal, s.worker: brief} {
		firstRequest := agent.waitForRequest()
		s.assertContains(firstRequest.FirstText, prompt)
		if firstRequest.ReplyCount != 0 {
			s.T.Fatalf("%s had %d turns before %q, expected 0", agent.name, firstRequest.ReplyCount, prompt)
		}
		for _, toolName := range []string{"send_message", "create_tasks", "update_task", "team_status", "spawn_teammates", "stop_teammate"} {
			agent.newTeamToolCall(toolName, "{}") // fails if the tool is not offered
		}
	}
	s.assertContains(s.lead.callTeamTool("team_status", "{}"), "worker")
	s.worker.endTurn("FINAL MESSAGE")
	s.worker.waitForState(team.Idle)
	s.lead.endTurnAndWait()
	s.assertContains(s.lead.startTurn().Text, "FINAL MESSAGE")
	s.lead.endTurnAndWait()
}

// checkIdleDelivery checks that a message starts a turn: from the user to the lead, and from the lead to the worker.
func (s *contractSuite) checkIdleDelivery() {
	s.lead.startTurn()
	s.lead.waitForState(team.Working)
	const specialSyntax = `/clear @README.md !ls $(id) 世界`
	s.lead.sendMessage("worker", specialSyntax+" "+s.worker.newTrigger())
	s.assertContains(s.worker.waitForRequest().NewText, specialSyntax, "team-lead")
	s.worker.waitForState(team.Working)
	s.worker.endTurnAndWait()
	s.lead.endTurnAndWait()
}

// checkLongMessage checks that the agent truncates neither tool arguments nor prompts.
func (s *contractSuite) checkLongMessage() {
	var lines []string
	for index := range 20_000 {
		lines = append(lines, fmt.Sprint("line ", index))
	}
	text := strings.Join(lines, " ")
	s.lead.startTurn()
	s.lead.sendMessage("worker", s.worker.newTrigger()+" "+text)
	if received := s.worker.waitForRequest().NewText; !strings.Contains(received, text) {
		s.T.Fatalf("the received text (%d bytes) does not contain the sent text (%d bytes)", len(received), len(text))
	}
	s.worker.endTurnAndWait()
	s.lead.endTurnAndWait()
}

func (s *contractSuite) checkMidTurnDelivery() {
	worker := s.worker
	firstMessage, secondMessage := "FIRST-MESSAGE-"+s.mode, "SECOND-MESSAGE-"+s.mode
	worker.startTurn()
	s.assertContains(worker.callTeamTool("team_status", "{}"), "team-lead")
	for _, text := range []string{firstMessage, secondMessage} {
		s.MustRun("teams", "send", "worker", text)
		time.Sleep(time.Second) // so that the messages are not delivered in one batch
	}
	// The test cannot observe when the agent has queued a message, so it repeats a tool call.
	for callCount := 0; !strings.Contains(worker.pending.Text, firstMessage); callCount++ {
		if callCount == 10 {
			s.T.Fatalf("%s was not delivered within %d tool calls", firstMessage, callCount)
		}
		time.Sleep(300 * time.Millisecond)
		worker.callTeamTool("team_status", "{}")
	}
	s.assertContains(worker.pending.Text, secondMessage)
	worker.endTurnAndWait()
	sessionText := worker.startTurn().Text
	if strings.Count(sessionText, firstMessage) != 1 || strings.Count(sessionText, secondMessage) != 1 {
		s.T.Fatalf("expected %s and %s exactly once each in the session:\n%s", firstMessage, secondMessage, sessionText)
	}
	worker.endTurnAndWait()
}

func (s *contractSuite) checkTaskClaimAndCompletion() {
	worker := s.worker
	proofPath := "proof-" + s.mode
	initialRequestCount := worker.countRequests()
	taskID := s.MustRun("teams", "task", "add", "Prove it", "--description", worker.newTrigger(),
		"--check", "test -e "+proofPath+" || { echo NO PROOF >&2; exit 1; }")
	s.assertContains(worker.waitForRequest().NewText, "Prove it")
	task := s.getTask(taskID)
	requestCount := worker.countRequests() - initialRequestCount
	if task.Owner != "worker" || task.Status != team.InProgress || requestCount != 1 {
		s.T.Fatalf("expected worker to have the task in progress after 1 model request, got %+v after %d", task, requestCount)
	}
	completionJSON := fmt.Sprintf(`{"id":%q,"status":"completed","result":"proved"}`, taskID)
	s.assertContains(worker.callTeamTool("update_task", completionJSON), "NO PROOF")
	s.assertTaskStatus(taskID, "in_progress")
	s.RequireNoError(os.WriteFile(s.getWorkerFixture().ResolvePath(proofPath), nil, 0o644)) // a remote worker is another user
	worker.finishTask(completionJSON, "ok")
	s.assertTaskStatus(taskID, "completed")
}

func (s *contractSuite) checkApproval() {
	s.worker.startTurn()
	for _, decision := range []string{"approve", "deny"} {
		path := decision + "-" + s.mode
		approval := s.worker.requestApproval(s.driver.newShellCall("touch " + path))
		s.assertContains(approval.Text, "touch "+path)
		s.getWorkerFixture().assertExists(path, false)
		s.MustRun("teams", decision, approval.ID)
		s.worker.waitForRequest()
		s.getWorkerFixture().assertExists(path, decision == "approve")
	}
	s.worker.endTurnAndWait()
}

func (s *contractSuite) checkFileLease() {
	worker := s.worker
	path := s.ResolvePath("shared-" + s.mode + ".txt")
	taskID := s.MustRun("teams", "task", "add", "Write it", "--description", worker.newTrigger())
	worker.waitForRequest()
	approval := worker.requestApproval(s.driver.newWriteCall(path, "the worker's line"))
	s.assertContains(approval.Text, "the worker's line")
	s.MustRun("teams", "approve", approval.ID)
	worker.waitForRequest()
	s.assertContains(s.ReadFile(path), "the worker's line")
	s.RequireNoError(os.Remove(path)) // agents themselves reject a write to an existing file that they have not read

	s.lead.waitForState(team.Idle)
	s.lead.startTurn()
	s.assertContains(s.lead.callTool(s.driver.newWriteCall(path, "the lead's line")), "worker")
	s.assertExists(path, false)
	s.lead.endTurnAndWait()
	worker.finishTask(fmt.Sprintf(`{"id":%q,"status":"completed"}`, taskID), "ok")
}

// checkTokenUsage also checks, in the second mode, that a restart counts no token twice.
func (s *contractSuite) checkTokenUsage() {
	replyUsage := mockmodel.ReplyUsage
	tokensPerReply := replyUsage.Input + replyUsage.Output + replyUsage.CacheRead + replyUsage.CacheWrite
	expected := tokensPerReply * (int64(s.worker.countRequests()) - s.worker.failedRequestCount.Load())
	s.WaitUntil(fmt.Sprint("at least ", expected, " tokens"), func() bool { return s.worker.getStatus().Usage.Total() >= expected })
	if usage := s.worker.getStatus().Usage; usage.Total() != expected || usage.Output == 0 || usage.CacheRead == 0 {
		s.T.Fatalf("got usage %+v, expected %d tokens in total, including output and cache reads", usage, expected)
	}
}

// checkAPIFailure checks that the lead is notified of the error, and that the worker loses no message.
func (s *contractSuite) checkAPIFailure() {
	worker := s.worker
	message := "UNANSWERED-" + s.mode
	failureStart := time.Now()
	worker.failRequests.Store(true)
	s.MustRun("teams", "send", "worker", message)
	worker.waitForState(team.Failed)
	_, notified := s.model.WaitForRequest(testenv.DefaultTimeout, func(request mockmodel.Request) bool {
		return request.ReceivedAt.After(failureStart) && s.lead.isSenderOf(request) && strings.Contains(request.NewText, "scripted failure")
	})
	if !notified {
		s.T.Fatalf("the lead was not notified of the API error\n%s", s.CapturePanes())
	}
	worker.failRequests.Store(false)
	s.assertContains(worker.startTurn().Text, message)
	worker.endTurnAndWait()
}

func (s *contractSuite) checkRestart() {
	worker := s.worker
	worker.startTurn()
	worker.endTurn("REMEMBER-" + s.mode)
	worker.waitForState(team.Idle)
	worker.startTurn() // an agent may persist its last reply late
	worker.endTurnAndWait()
	pid := worker.getStatus().PID
	s.getWorkerFixture().Signal(pid, syscall.SIGKILL)
	worker.waitForRestart(pid, team.Idle)
	s.assertContains(worker.startTurn().Text, "BRIEF", "REMEMBER-"+s.mode)
	worker.endTurnAndWait()
}

func (s *contractSuite) checkResume() {
	s.checkShutdown()
	s.MustRun("teams", "resume", "--team", "contract", "--teammate-mode", "tmux", "--detach")
	for agent, earlierText := range map[*mockAgent]string{s.lead: "GOAL", s.worker: "REMEMBER-headless"} {
		agent.waitForState(team.Idle)
		s.assertContains(agent.startTurn().Text, earlierText)
		agent.endTurn("PANE-OUTPUT")
		agent.getPane().waitForText("PANE-OUTPUT")
	}
	s.lead.waitForState(team.Idle)
}

// checkLeadTools has the lead spawn a teammate with the same agent, assign it a task, and stop it.
func (s *contractSuite) checkLeadTools() {
	lead, helper := s.lead, s.agents["helper"]
	lead.waitForState(team.Idle)
	lead.startTurn()
	lead.callTeamTool("spawn_teammates", `{"teammates":[{"name":"helper","role":"helper","brief":"Help."}]}`)
	lead.callTeamTool("create_tasks", fmt.Sprintf(`{"tasks":[{"subject":"Subtask","description":%q,"owner":"helper"}]}`, helper.newTrigger()))
	s.assertContains(helper.waitForRequest().Text, "Help.", "Subtask")
	helper.finishTask(fmt.Sprintf(`{"id":%q,"status":"completed"}`, helper.getStatus().TaskID), "ok")
	lead.callTeamTool("stop_teammate", `{"name":"helper"}`)
	helper.waitForState(team.Stopped)
	lead.endTurnAndWait()
}

// checkUnattendedRun checks that `teams run` denies a call that needs approval, and continues.
func (s *contractSuite) checkUnattendedRun() {
	teamFile := s.writeTeamFile(fmt.Sprintf("lead: {agent: %s, role: team-lead, permissionMode: default}\n", s.driver.agent))
	ctx, cancel := context.WithTimeout(context.Background(), 2*testenv.DefaultTimeout)
	defer cancel()
	var stdout strings.Builder
	command := s.Command(ctx, "teams", "run", s.lead.newTrigger(), "-f", teamFile)
	command.Stdout = &stdout
	s.RequireNoError(command.Start())
	s.lead.waitForRequest()
	s.lead.callTool(s.driver.newShellCall("touch unattended"))
	s.lead.callTeamTool("report_goal", `{"status":"met"}`)
	s.lead.endTurn("THE ANSWER")
	s.RequireNoError(command.Wait())
	s.assertContains(stdout.String(), "THE ANSWER")
	s.assertExists("unattended", false)
}

func (s *contractSuite) checkShutdown() {
	s.MustRun("teams", "down")
	s.waitForAllProcessesToExit()
}
