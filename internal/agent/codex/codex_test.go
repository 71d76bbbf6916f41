package codex

import (
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"strings"
	"testing"

	"teams/team"
)

func TestSplitArgs(t *testing.T) {
	for args, expected := range map[string]string{
		"-c a=b --no-alt-screen --enable=x": "[-c a=b --enable x] [--no-alt-screen] <nil>",
		"--config=a=b":                      "[--config a=b] [] <nil>",
		"-c":                                "requires a value",
		"-c sandbox_mode=read-only":         "use --permission-mode",
		"--sandbox danger-full-access":      `unsupported argument "--sandbox"`,
	} {
		serverArgs, tuiArgs, err := splitArgs(strings.Fields(args))
		if actual := fmt.Sprint(serverArgs, tuiArgs, err); !strings.Contains(actual, expected) {
			t.Errorf("splitArgs(%s) = %s, expected %s", args, actual, expected)
		}
	}
}

func TestPermissionModeRoundTripsThroughThreadSettings(t *testing.T) {
	for _, mode := range []team.PermissionMode{team.DontAsk, team.Manual, team.AcceptEdits, team.Auto, team.Bypass} {
		policy := getPolicy(mode)
		settings := threadSettings{
			ApprovalPolicy: jsontext.Value(encodeLiteral(approvalPolicy)),
			Reviewer:       policy.reviewer,
			Sandbox:        sandboxPolicy{policy.sandboxType},
		}
		if actual := settings.inferMode(mode); actual != mode {
			t.Errorf("inferMode(%s) = %s", mode, actual)
		}
		if actual := settings.inferMode(team.Plan); actual.MorePermissiveThan(mode) && actual.MorePermissiveThan(team.Manual) {
			t.Errorf("inferMode(plan) = %s with the settings of %s", actual, mode)
		}
	}
}

func TestListPatchPaths(t *testing.T) {
	patch := "*** Begin Patch\r\n*** Add File: a b\r\n+*** Add File: text\n" +
		"*** Update File: ../c\n*** Move to: /d\n*** Delete File: e\n*** End Patch"
	expected := []string{"/p/q/a b", "/p/c", "/d", "/p/q/e"}
	if actual := listPatchPaths("/p/q", patch); !slices.Equal(actual, expected) {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}

func TestIsShellWrapper(t *testing.T) {
	for _, testCase := range []struct {
		commandLine, script string
		expected            bool
	}{
		{"/bin/bash -lc ls", "ls", true},
		{"/bin/bash -lc 'rm a'", "rm a", true},
		{`/bin/bash -c "echo 'a'"`, "echo 'a'", true},
		{"/bin/bash -lc 'rm a; ls'", "ls", false},
		{"rm a; /bin/bash -lc ls", "ls", false},
		{"rm -r ls", "ls", false},
	} {
		if actual := isShellWrapper(testCase.commandLine, testCase.script); actual != testCase.expected {
			t.Errorf("%+v: got %v", testCase, actual)
		}
	}
}
