// Package coordination_test runs whole teams of real Claude Code processes against a scripted mock model.
package coordination_test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"teams/internal/mockmodel"
	"teams/internal/testenv"
	"teams/team"
)

// teamFixture is an isolated environment with Claude Code and a scripted mock model.
type teamFixture struct {
	*testenv.Env
	model *mockmodel.Server
}

// newTeamFixture calls script for each model request, with the name of the member that sent it.
func newTeamFixture(t *testing.T, script func(member string, request mockmodel.Request) mockmodel.Reply) teamFixture {
	f := teamFixture{Env: testenv.New(t)}
	f.model = mockmodel.NewServer(func(request mockmodel.Request) mockmodel.Reply { return script(parseMemberName(request), request) })
	t.Cleanup(f.model.Close)
	f.UseTeams()
	f.UseClaude(f.model)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(f.Run("teams", "log").Stdout)
		}
	})
	return f
}

// findFirstGroup returns the first capture group of pattern in text, or "" if there is no match.
func findFirstGroup(pattern, text string) string {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// parseMemberName returns the name of the member that sent request.
func parseMemberName(request mockmodel.Request) string {
	const pattern = `You are ([\w-]+), of team`
	if name := findFirstGroup(pattern, request.FirstText); name != "" {
		return name
	}
	return findFirstGroup(pattern, request.System)
}

// parseAssignedTaskID returns the ID of the task that the new text of request assigns, or "".
func parseAssignedTaskID(request mockmodel.Request) string {
	return findFirstGroup(`<teams-task id="(\d+)"`, request.NewText)
}

func newTeamToolCall(toolName, inputFormat string, args ...any) mockmodel.Call {
	return mockmodel.NewCall("mcp__teams__"+toolName, jsontext.Value(fmt.Sprintf(inputFormat, args...)))
}

func newSendMessageCall(recipient, text string) mockmodel.Call {
	return newTeamToolCall("send_message", `{"to":%q,"text":%q}`, recipient, text)
}

func newCompleteTaskCall(taskID, result string) mockmodel.Call {
	return newTeamToolCall("update_task", `{"id":%q,"status":"completed","result":%q}`, taskID, result)
}

// writeTeamFile writes teamYAML outside the project and returns its path.
func (f teamFixture) writeTeamFile(teamYAML string) string {
	path := f.Root + "/team.yaml"
	f.WriteFile(path, teamYAML)
	return path
}

func (f teamFixture) startTeam(args ...string) {
	f.T.Helper()
	f.MustRun("teams", append([]string{"up", "--teammate-mode", "tmux", "--detach", "--permission-mode", "default"}, args...)...)
}

// waitForDelivery returns the first request from member whose new text contains all of texts.
func (f teamFixture) waitForDelivery(member string, texts ...string) mockmodel.Request {
	f.T.Helper()
	request, found := f.model.WaitForRequest(testenv.DefaultTimeout, func(request mockmodel.Request) bool {
		isMissing := func(text string) bool { return !strings.Contains(request.NewText, text) }
		return parseMemberName(request) == member && !slices.ContainsFunc(texts, isMissing)
	})
	if !found {
		f.T.Fatalf("timed out waiting for a request from %s with %.200q\n%s", member, texts, f.CapturePanes())
	}
	return request
}

// listRequests returns the requests from member whose new text contains text.
func (f teamFixture) listRequests(member, text string) []mockmodel.Request {
	return slices.DeleteFunc(f.model.Requests(), func(request mockmodel.Request) bool {
		return parseMemberName(request) != member || !strings.Contains(request.NewText, text)
	})
}

func (f teamFixture) countRequests(member string) int { return len(f.listRequests(member, "")) }

func (f teamFixture) listMembers() []team.MemberView {
	f.T.Helper()
	var view team.View
	f.RequireNoError(json.Unmarshal([]byte(f.MustRun("teams", "status", "--json")), &view))
	return view.Members
}

func (f teamFixture) getMember(name string) team.MemberView {
	f.T.Helper()
	members := f.listMembers()
	index := slices.IndexFunc(members, func(member team.MemberView) bool { return member.Name == name })
	if index < 0 {
		f.T.Fatalf("member %s is not in the status output", name)
	}
	return members[index]
}

// countCompletedTasks also works after the team has ended.
func (f teamFixture) countCompletedTasks() int {
	f.T.Helper()
	return strings.Count(f.MustRun("teams", "task", "list", "--team", "project"), "completed")
}

// waitUntilQuiescent waits until every running agent is idle and the model has received no request for one second.
func (f teamFixture) waitUntilQuiescent() {
	f.T.Helper()
	isBusy := func(member team.MemberView) bool {
		return member.Agent != team.Command && member.State.IsRunning() && member.State != team.Idle
	}
	f.WaitUntil("the team to be quiescent", func() bool {
		requests := f.model.Requests()
		if slices.ContainsFunc(f.listMembers(), isBusy) {
			return false
		}
		return len(requests) == 0 || time.Since(requests[len(requests)-1].ReceivedAt) > time.Second
	})
}

func (f teamFixture) assertEqual[T comparable](description string, actual, expected T) {
	f.T.Helper()
	if actual != expected {
		f.T.Fatalf("%s: got %.2000s, expected %.2000s", description, fmt.Sprint(actual), fmt.Sprint(expected))
	}
}

func (f teamFixture) assertExitCode(result testenv.Result, expected int) {
	f.T.Helper()
	if result.ExitCode != expected {
		f.T.Fatalf("expected exit code %d, got %+v", expected, result)
	}
}
