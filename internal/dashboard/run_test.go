package dashboard

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/team"
)

const (
	keyDown = "\x1b[B"
	keyLeft = "\x1b[D"
)

func encodePaste(text string) string { return "\x1b[200~" + text + "\x1b[201~" }

func formatNumberedLines(lineCount int) string {
	var text strings.Builder
	for index := range lineCount {
		fmt.Fprintf(&text, "step %d.\n", index+1)
	}
	return text.String()
}

func TestDisplaysTaskAndMessageChanges(t *testing.T) {
	fixture := newTeamFixture(t, team.Hooks{}, "boss", "backend")
	fixture.createTasks(team.TaskSpec{Subject: "Write the limiter"}, team.TaskSpec{Subject: "Document it", After: []string{"1"}})
	terminal := fixture.startDashboard(identity.User())
	terminal.waitForText("Add rate limiting", "boss (lead)")
	terminal.waitForText("○ #1 Write the limiter", "└ ◌ #2 Document it", "waits for #1", "0 of 2 completed")

	fixture.updateTask(identity.Member("backend"), "1", team.TaskPatch{Status: "in_progress"})
	terminal.waitForText("● #1", "working  #1 Write the limiter")
	fixture.updateTask(identity.Member("backend"), "1", team.TaskPatch{Status: "completed", Result: new("A token bucket")})
	fixture.sendMessage("backend", "boss", "It is \x1b[2Jdone")
	terminal.waitForText("✓ #1", "└ ○ #2", "1 of 2 completed", `backend → boss: It is \x1b[2Jdone`)
	terminal.sendKeys("\tk\r")
	terminal.waitForText("Task #1", "A token bucket")
	terminal.sendKeys("q")
	fixture.updateTask(identity.User(), "2", team.TaskPatch{Status: "deleted"})
	terminal.waitForText("1 of 1 completed", "not #2")

	fixture.WriteFile(fixture.Home+"/.claude/tasks/api/7.json", `{"id":"7","subject":"By another program","status":"pending"}`)
	fixture.sendMessage("boss", "backend", "Thanks")
	terminal.waitForText("#7 By another program")
}

func TestEnterSelectsMemberPane(t *testing.T) {
	terminal := newTeamFixture(t, team.Hooks{}, "boss", "backend").startDashboard(identity.User())
	terminal.sendKeys(keyDown + "\r")
	if selectedMember := terminal.waitForExit(); selectedMember != "backend" {
		t.Errorf("selected %q", selectedMember)
	}
}

func TestEscapeQuitsAndRestoresTerminal(t *testing.T) {
	terminal := newTeamFixture(t, team.Hooks{}, "boss").startDashboard(identity.User())
	terminal.sendKeys("\x1b")
	selectedMember := terminal.waitForExit()
	output := terminal.getOutput()
	restored := strings.LastIndex(output, ansi.ResetModeAltScreenSaveCursor) > strings.LastIndex(output, ansi.SetModeAltScreenSaveCursor)
	if selectedMember != "" || !restored {
		t.Errorf("selected %q; left the alternate screen: %t", selectedMember, restored)
	}
}

func TestMessageFormSendsEditedText(t *testing.T) {
	fixture := newTeamFixture(t, team.Hooks{}, "boss", "backend")
	terminal := fixture.startDashboard(identity.User())
	terminal.sendKeys(encodePaste("q") + keyDown + "mLok" + keyLeft + "o\x05 é́x\x7f\x7f" + encodePaste("at\rthis") + "\r")
	terminal.waitForText("sent to backend", "human → backend: Look at this")
	messages, err := fixture.service.ListPendingMessages(t.Context(), identity.Member("backend"))
	if err != nil || len(messages) != 1 || messages[0].From != team.User || messages[0].Text != "Look at\nthis" {
		t.Errorf("got %+v, %v", messages, err)
	}
}

func TestRejectedTaskKeepsFormText(t *testing.T) {
	hook := team.Hook{Command: "test -e allowed || { echo not today >&2; exit 2; }"}
	fixture := newTeamFixture(t, team.Hooks{TaskCreated: []team.Hook{hook}}, "boss", "backend")
	terminal := fixture.startDashboard(identity.User())
	terminal.sendKeys("aLoad test\rUse wrk\r9\r" + keyDown + keyDown + "\r")
	terminal.waitForText(`it comes after "9"`, "Subject      Load test")
	terminal.sendKeys("\x1b[Z\x15\r\r")
	terminal.waitForText("hook refused", "today", "Subject      Load test")
	fixture.WriteFile("allowed", "")
	terminal.sendKeys("\r")
	terminal.waitForText("added task #", "Load test  backend  ready")
}

func TestAllowRequiresFullyDisplayedRequest(t *testing.T) {
	fixture := newTeamFixture(t, team.Hooks{}, "boss", "backend")
	waitForResponse := fixture.requestApproval(team.ApprovalRequest{
		Member: "backend", Kind: team.PermissionApproval, Tool: "Bash", Text: formatNumberedLines(80),
	})
	terminal := fixture.startDashboard(identity.User())
	terminal.waitForText("For you", "backend asks to use Bash: step 1.")
	terminal.sendKeys("y\rG") // skips the middle rows
	terminal.waitForText("step 80.", "not y allow")
	terminal.sendKeys("y")
	terminal.waitForText("Not allowed yet", "step 22.")
	terminal.resize(60, 24)
	terminal.waitForText("step 1.", "not y allow")
	if len(fixture.getView().Approvals) != 1 {
		t.Fatal("the question was answered before it was displayed")
	}
	terminal.sendKeys("     ")
	terminal.waitForText("step 80.", "y allow")
	terminal.sendKeys("y")
	if !waitForResponse().Allow {
		t.Error("not allowed")
	}
	terminal.waitForText("allowed question 1 of backend", "not For you")
}

func TestDenyFormSendsComment(t *testing.T) {
	fixture := newTeamFixture(t, team.Hooks{}, "boss", "backend")
	terminal := fixture.startDashboard(identity.User())
	waitForResponse := fixture.requestApproval(team.ApprovalRequest{Member: "backend", Kind: team.PlanApproval, Text: formatNumberedLines(80)})
	terminal.waitForText("approve its plan")
	terminal.sendKeys("!nToo long\r")
	if response := waitForResponse(); response.Allow || response.Comment != "Too long" {
		t.Errorf("got %+v", response)
	}
}

func TestReplyFormAnswersPrompts(t *testing.T) {
	fixture := newTeamFixture(t, team.Hooks{}, "boss")
	waitForResponse := fixture.requestApproval(team.ApprovalRequest{
		Member: "boss", Kind: team.UserQuestion, Text: "Two things",
		Prompts: []team.Prompt{{Text: "Which store?", Options: []string{"Redis", "Memory"}}, {Text: "How many?"}},
	})
	terminal := fixture.startDashboard(identity.User())
	terminal.sendKeys("\r")
	terminal.waitForText("Which store?", "- Memory", "y answer")
	terminal.sendKeys("y\r" + keyDown + keyDown + "\r100\r")
	if response := waitForResponse(); !response.Allow || !slices.Equal(response.Replies, []string{"Memory", "100"}) {
		t.Errorf("got %+v", response)
	}
}

func TestResponseDoesNotApplyToNextRequest(t *testing.T) {
	fixture := newTeamFixture(t, team.Hooks{}, "boss")
	fixture.requestApproval(team.ApprovalRequest{Member: "boss", Text: "ls"})
	fixture.requestApproval(team.ApprovalRequest{Member: "boss", Text: "rm -r src"})
	terminal := fixture.startDashboard(identity.User())
	terminal.sendKeys("\r")
	terminal.waitForText("│ ls", "y allow")
	_, err := fixture.service.AnswerApproval(t.Context(), identity.User(), "1", team.ApprovalResponse{Allow: true})
	fixture.RequireNoError(err)
	terminal.waitForText("not y allow")
	terminal.sendKeys("y")
	terminal.waitForText("This question is closed")
	if len(fixture.getView().Approvals) != 1 {
		t.Error("the second question was answered")
	}
}

func TestDisplayedMessageIsAcknowledged(t *testing.T) {
	fixture := newTeamFixture(t, team.Hooks{}, "boss")
	terminal := fixture.startDashboard(identity.User())
	fixture.reportWarning("the disk is full")
	terminal.waitForText("1 unread message", "teams: the disk is full")
	terminal.sendKeys("!")
	terminal.waitForText("│ the disk is full")
	terminal.sendKeys("q")
	terminal.waitForText("not For you", "teams → human: the disk is full")
}

func TestMemberCallerCannotModifyTeam(t *testing.T) {
	fixture := newTeamFixture(t, team.Hooks{}, "boss")
	fixture.requestApproval(team.ApprovalRequest{Member: "boss", Text: "ls"})
	fixture.reportWarning("a notice")
	terminal := fixture.startDashboard(identity.Member("boss"))
	terminal.waitForText("not m message", "not add task")
	terminal.sendKeys("ma\ryn\rq" + keyDown + "\rq?")
	terminal.waitForText("Keys", "not send a message")
	terminal.sendKeys("qq")
	terminal.waitForExit()
	view := fixture.getView()
	if len(view.Approvals) != 1 || view.UnreadCount != 1 || view.Tasks.Total != 0 || view.Members[0].UnreadCount != 0 {
		t.Errorf("got %+v", view)
	}
}

func TestDisplaysShutdown(t *testing.T) {
	fixture := newTeamFixture(t, team.Hooks{}, "boss")
	terminal := fixture.startDashboard(identity.User())
	fixture.RequireNoError(fixture.service.EndRun(t.Context(), identity.User(), team.Outcome{Reason: "the work is done"}))
	terminal.waitForText("The team is ending: the work is done")
	fixture.releaseLeases()
	_, err := fixture.service.CloseIfDead(t.Context(), identity.System(), func(*team.Roster) {})
	fixture.RequireNoError(err)
	terminal.waitForText("The team has ended: the work is done", "teams resume --team api", "not m message")
}

func TestNoColorDisablesColors(t *testing.T) {
	fixture := newTeamFixture(t, team.Hooks{}, "boss")
	colorSequence := regexp.MustCompile(`\x1b\[[0-9;]*3[0-7]m`)
	if !colorSequence.MatchString(fixture.startDashboard(identity.User()).getOutput()) {
		t.Error("no color by default")
	}
	t.Setenv("NO_COLOR", "1")
	if output := fixture.startDashboard(identity.User()).getOutput(); colorSequence.MatchString(output) {
		t.Errorf("color in %q", output)
	}
}

func TestRunRequiresTerminal(t *testing.T) {
	fixture := newTeamFixture(t, team.Hooks{}, "boss")
	_, err := Run(t.Context(), fixture.service, identity.User(), Options{In: strings.NewReader(""), Out: os.Stdout})
	if errkind.KindOf(err) != errkind.Unavailable {
		t.Errorf("got %v", err)
	}
}

func TestLargeTeamFitsSmallTerminal(t *testing.T) {
	var names []string
	for index := range 50 {
		names = append(names, fmt.Sprint("member-", index+1))
	}
	fixture := newTeamFixture(t, team.Hooks{}, names...)
	specs := make([]team.TaskSpec, 3000)
	for index := range specs {
		specs[index].Subject = fmt.Sprint("Part ", index+1)
		if index >= 2 {
			specs[index].After = []string{fmt.Sprint(index / 2)}
		}
	}
	fixture.createTasks(specs...)
	fixture.sendMessage("member-1", team.Everyone, "Hello")
	fixture.sendMessage("member-1", "member-50", "Last")
	terminal := fixture.startDashboard(identity.User())
	terminal.waitForText("50 working", "of 50 ━", "0 of 3000 completed", ": Hello", "member-1 → member-50: Last")
	terminal.sendKeys("G")
	terminal.waitForText("❯ member-50")
	terminal.sendKeys("\tG")
	terminal.waitForText("–3000 of 3000")
	for step := range 12 {
		terminal.resize(1+step*5, 1+step)
	}
	terminal.resize(80, 24)
	terminal.waitForText("–3000 of 3000", "q quit")
}

func TestExitsWhenTeamIsKilled(t *testing.T) {
	fixture := newTeamFixture(t, team.Hooks{}, "boss")
	master, slave, err := pty.Open()
	fixture.RequireNoError(err)
	t.Cleanup(func() {
		fixture.RequireNoError(slave.Close())
		fixture.RequireNoError(master.Close())
	})
	terminal := newTerminalFixture(t, master)
	go func() {
		_, err := io.Copy(terminal, master)
		logging.DebugOnError(err, "read the pty") // fails when the test closes it
	}()
	fixture.runDashboard(terminal, identity.User(), Options{In: slave, Out: slave})
	fixture.releaseLeases()
	terminal.waitForText("The team has ended", "teams resume --team api", "not q quit")
	if selectedMember := terminal.waitForExit(); selectedMember != "" {
		t.Errorf("selected %q", selectedMember)
	}
}
