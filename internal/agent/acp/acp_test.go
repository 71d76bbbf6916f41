package acp

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/coder/acp-go-sdk"

	"teams/internal/errkind"
	"teams/team"
)

func TestValidate(t *testing.T) {
	binDirectory := t.TempDir()
	if err := os.WriteFile(filepath.Join(binDirectory, "gemini"), []byte("#!/bin/sh\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", binDirectory)
	readOnlyRole := team.Role{DisallowedTools: []string{"Edit", "Write", "NotebookEdit"}}
	command := []string{"gemini", "--acp"}
	for _, testCase := range []struct {
		member        team.Member
		expectedError string
	}{
		{team.Member{Agent: team.Gemini, Role: readOnlyRole, Permission: team.Plan}, ""},
		{team.Member{Agent: team.Gemini, Role: team.Role{Tools: []string{"Read"}}}, "tool lists"},
		{team.Member{Agent: team.Gemini, Role: team.Role{DisallowedTools: []string{"Bash"}}}, "tool lists"},
		{team.Member{Agent: team.Gemini, Args: []string{"--approval-mode=yolo"}}, "permission mode instead"},
		{team.Member{Agent: team.Gemini, Env: map[string]string{"PATH": t.TempDir()}}, "npm install -g @google/gemini-cli"},
		{team.Member{Agent: team.ACP, Command: command}, ""},
		{team.Member{Agent: team.ACP}, "requires a command"},
		{team.Member{Agent: team.ACP, Command: []string{"absent"}}, "PATH"},
		{team.Member{Agent: team.ACP, Command: command, Permission: team.Plan}, "plan mode"},
		{team.Member{Agent: team.ACP, Command: command, Role: readOnlyRole}, "tool lists"},
	} {
		err := Adapter{}.Validate(testCase.member)
		isExpected := err == nil
		if testCase.expectedError != "" {
			isExpected = errkind.KindOf(err) == errkind.Usage && strings.Contains(err.Error(), testCase.expectedError)
		}
		if !isExpected {
			t.Errorf("%+v: got %v, expected %q", testCase.member, err, testCase.expectedError)
		}
	}
}

func TestIsTeamTool(t *testing.T) {
	buildMeta := func(serverName string) sdk.Meta {
		return sdk.Meta{"gemini-cli": []byte(`{"mcp":{"server_name":"` + serverName + `"}}`)}
	}
	for _, testCase := range []struct {
		isGemini bool
		call     toolCall
		expected bool
	}{
		{true, toolCall{Meta: buildMeta("teams")}, true},
		{true, toolCall{Meta: buildMeta("other"), Title: "teams_send_message"}, false},
		{true, toolCall{Title: "teams_send_message"}, false},
		{false, toolCall{Title: "mcp__teams__send_message", Kind: sdk.ToolKindOther}, true},
		{false, toolCall{Title: "teams_send_message", Kind: sdk.ToolKindExecute}, false},
		{false, toolCall{Title: "teams_delete_channel"}, false},
	} {
		if actual := (&session{isGemini: testCase.isGemini}).isTeamTool(testCase.call); actual != testCase.expected {
			t.Errorf("%+v: got %v", testCase, actual)
		}
	}
}

func TestConvertUsageExcludesCachedTokensFromInput(t *testing.T) {
	expected := team.Usage{Input: 30, Output: 5, CacheRead: 100}
	for _, inputTokens := range []int64{130, 30} {
		actual := convertUsage(sdk.Usage{InputTokens: inputTokens, OutputTokens: 5, CachedReadTokens: new(int64(100)), TotalTokens: 135})
		if actual != expected {
			t.Errorf("InputTokens %d: got %+v", inputTokens, actual)
		}
	}
}

func TestFormatDiffIncludesEveryChange(t *testing.T) {
	const expected = "- b\n- c\n- d\n+ B\n+ c\n+ D\n"
	if actual := formatDiff("a\nb\nc\nd\ne\n", "a\nB\nc\nD\ne\n"); actual != expected {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}
