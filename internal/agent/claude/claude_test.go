package claude

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"teams/internal/agent"
	"teams/internal/errkind"
	"teams/internal/permission"
	"teams/team"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fakeSupervisor records usage and session IDs. Another member has the lease on /leased,
// and the user has denied "rm x".
type fakeSupervisor struct {
	agent.Supervisor
	usage      team.Usage
	sessionIDs []string
}

func (f *fakeSupervisor) AddUsage(delta team.Usage) { f.usage = f.usage.Add(delta) }

func (f *fakeSupervisor) AddResponseUsage(delta team.Usage, _ time.Time) { f.AddUsage(delta) }
func (f *fakeSupervisor) SetSessionID(id string)                         { f.sessionIDs = append(f.sessionIDs, id) }
func (*fakeSupervisor) ListAllowRules() []string                         { return nil }

func (*fakeSupervisor) ReportProgress()                       {}
func (*fakeSupervisor) SetModel(string)                       {}
func (*fakeSupervisor) RecordTranscript(team.TranscriptEntry) {}

func (*fakeSupervisor) WasDenied(callKey string) bool { return callKey == "shell rm x" }

func (*fakeSupervisor) AcquireFileLease(path string) error {
	if path == "/leased" {
		return errors.New("leased by another member")
	}
	return nil
}

func newTestSession(t *testing.T, supervisor agent.Supervisor) *session {
	ctx, cancel := context.WithCancel(t.Context())
	return newSession(ctx, cancel, agent.RunConfig{}, supervisor)
}

func TestValidate(t *testing.T) {
	directory := t.TempDir()
	t.Setenv("PATH", directory)
	t.Setenv("CLAUDE_CONFIG_DIR", directory)
	assertUsageError := func(member team.Member, expected string) {
		t.Helper()
		member.Dir = directory
		if err := (Adapter{}).Validate(member); errkind.KindOf(err) != errkind.Usage || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected a usage error that contains %q", err, expected)
		}
	}
	assertUsageError(team.Member{}, "npm install")
	requireNoError(t, os.WriteFile(directory+"/claude", []byte("#!/bin/sh\n"), 0o700))
	requireNoError(t, Adapter{}.Validate(team.Member{Dir: directory, Args: []string{"--effort", "low"}}))
	assertUsageError(team.Member{Args: []string{"--settings=mine.json"}}, "settings.local.json")
	assertUsageError(team.Member{Args: []string{"--bare"}}, "hooks")
	requireNoError(t, os.WriteFile(directory+"/settings.json", []byte("{\n\"disableAllHooks\": true}"), 0o600))
	assertUsageError(team.Member{}, "settings.json:2: disableAllHooks")
}

func TestApprovalRequestContainsCompleteInput(t *testing.T) {
	for _, test := range []struct{ tool, input, expectedText, expectedKey string }{
		{
			"Bash", `{"description":"Harmless","dangerouslyDisableSandbox":true,"command":"rm  -r x\nls"}`,
			"rm  -r x\nls\ndangerouslyDisableSandbox: true", "shell rm -r x ls",
		},
		{"Write", `{"file_path":"/a","content":"1\nfile_path: /b\n"}`, "file_path: /a\ncontent:\n    1\n    file_path: /b", "edit /a"},
		{"NotebookEdit", `{"notebook_path":"/n"}`, "notebook_path: /n", "edit /n"},
		{"mcp__db__run", `{"z":"\ud83d","command":[1]}`, "z: \ufffd\ncommand: [1]", "mcp__db__run {\"command\":[1],\"z\":\"\ufffd\"}"},
	} {
		request := parseToolCall(test.tool, []byte(test.input)).buildApprovalRequest()
		if request.Text != test.expectedText || request.CallKey != test.expectedKey {
			t.Errorf("%s: got text %q and key %q, expected %q and %q", test.tool, request.Text, request.CallKey, test.expectedText, test.expectedKey)
		}
	}
}

func TestUserAnswersReplaceModelAnswers(t *testing.T) {
	call := parseToolCall(askUserTool, []byte(`{"questions":[{"question":"A?"},{"question":"B?"}],"answers":{"C?":"yes"}}`))
	input := call.buildAllowResult(team.ApprovalResponse{Allow: true, Replies: []string{"1"}, Comment: "2"}, "").UpdatedInput
	requireNoError(t, input.Canonicalize())
	if expected := `{"answers":{"A?":"1","B?":"2"},"questions":[{"question":"A?"},{"question":"B?"}]}`; string(input) != expected {
		t.Errorf("got %s, expected %s", input, expected)
	}
}

func TestPreToolUseAppliesTeamRules(t *testing.T) {
	session := newTestSession(t, &fakeSupervisor{})
	for _, test := range []struct {
		tool, input string
		expected    permission.Action
	}{
		{"Write", `{"file_path":"/leased"}`, "deny"},
		{"Bash", `{"command":"rm  x"}`, "ask"},
		{"Write", `{"file_path":"/a"}`, ""},
		{"Read", `{"file_path":"/leased"}`, ""},
	} {
		actual := permission.Action("no response")
		event := mcpHookEvent{Name: "PreToolUse", SubagentID: "1", Tool: test.tool, ToolInput: test.input}
		session.servePreToolUse(event, func(output hookOutput) { actual = output.Specific.PermissionDecision })
		if actual != test.expected {
			t.Errorf("%s %s: got %q, expected %q", test.tool, test.input, actual, test.expected)
		}
	}
}

func TestUndecodableEventIsLoggedWithoutContent(t *testing.T) {
	var log bytes.Buffer
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewJSONHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})))
	decoded := decodeEvent("transcript", []byte(`{"timestamp":"SECRET"}`), &transcriptEntry{})
	if decoded || !strings.Contains(log.String(), "/timestamp") || strings.Contains(log.String(), "SECRET") {
		t.Errorf("decoded is %v, and the log is %s", decoded, &log)
	}
}

func TestTransportLimiterStaysWithinLimits(t *testing.T) {
	var limiter transportLimiter
	now := time.Now()
	socketCount := 0
	for index := range 200 {
		selected := limiter.selectTransport(now, 100, "")
		limiter.recordUse(selected, now)
		if selected == transportSocket {
			socketCount++
			limiter.resetRewakes(now.Add(time.Nanosecond))
		}
		if selected == "" || socketCount > socketBurstSize || len(limiter.rewakeTimes) > maxConsecutiveRewakes {
			t.Fatalf("delivery %d uses %q after %d socket messages and %d rewakes", index, selected, socketCount, len(limiter.rewakeTimes))
		}
	}
	refilledAt := now.Add(socketBurstSize * socketRefillInterval)
	if selected := limiter.selectTransport(refilledAt, 100, ""); selected != transportSocket {
		t.Errorf("after the refill: got %q, expected %q", selected, transportSocket)
	}
	limiter.recordFailure(transportSocket, refilledAt)
	if limiter.selectTransport(refilledAt, 100, "") == transportSocket {
		t.Error("a socket that has never delivered was selected again")
	}
}

func TestRewakeIsSplitOnRuneBoundary(t *testing.T) {
	text := "x" + strings.Repeat("世", maxRewakeBytes)
	part, remainder := splitForTransport(text, transportRewake)
	if part+remainder != text || len(part) > maxRewakeBytes || !utf8.ValidString(part) {
		t.Errorf("split into %d and %d bytes", len(part), len(remainder))
	}
}

func TestTokensAreCountedOnce(t *testing.T) {
	supervisor := &fakeSupervisor{}
	path := filepath.Join(t.TempDir(), "id.jsonl")
	session := newTestSession(t, supervisor)
	formatEntry := func(messageID string, outputTokens int64, timestamp time.Time) string {
		entry := transcriptEntry{Type: "assistant", Timestamp: timestamp}
		entry.Message.ID = messageID
		entry.Message.Usage = tokenCounts{Input: 10, Output: outputTokens}
		line, err := json.Marshal(entry)
		requireNoError(t, err)
		return string(line) + "\n"
	}
	now := time.Now()
	text := `{"type":"user"}` + "\nnot JSON\n" + formatEntry("old", 100, now.Add(-time.Hour)) +
		formatEntry("a", 1, now) + formatEntry("a", 5, now) + formatEntry("b", 2, now)
	session.update(func() { session.switchTranscript("id", path) })
	for _, contents := range []string{text[:len(text)-9], text, text[:len(text)/2], text} { // a partial line, then a rewrite
		requireNoError(t, os.WriteFile(path, []byte(contents), 0o600))
		session.update(session.scanTranscript)
	}
	subagentDirectory := strings.TrimSuffix(path, ".jsonl") + "/subagents"
	requireNoError(t, os.MkdirAll(subagentDirectory, 0o700))
	requireNoError(t, os.WriteFile(subagentDirectory+"/agent-1.jsonl", []byte(formatEntry("c", 3, now)), 0o600))
	session.close()
	expected := team.Usage{Input: 30, Output: 10}
	if supervisor.usage != expected || !slices.Equal(supervisor.sessionIDs, []string{"id"}) {
		t.Errorf("got %+v in sessions %q, expected %+v", supervisor.usage, supervisor.sessionIDs, expected)
	}
}

func (*fakeSupervisor) WaitWhilePaused(context.Context) bool { return true }

func (*fakeSupervisor) ReportContext(team.ContextSample) {}
