package agent_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"teams/internal/agent"
	"teams/team"
)

// newMemberWithScript returns a member whose PATH contains only script, named "tool".
func newMemberWithScript(t *testing.T, script string) team.Member {
	directory := t.TempDir()
	if err := os.WriteFile(filepath.Join(directory, "tool"), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	return team.Member{Dir: directory, Env: map[string]string{"PATH": directory}}
}

func TestGetVersion(t *testing.T) {
	program := agent.Program{Name: "tool", Install: "get tool", MinVersion: "1.9.0"}
	for script, expected := range map[string]string{
		"echo tool-cli 1.10.2 '(build 7.1)'": "1.10.2",
		"echo 1.9.0-beta":                    "1.9.0",
		"echo 1.8.99":                        "tool 1.8.99 is too old, and 1.9.0 or later is required; update it with: get tool",
		"echo hello":                         `tool reported "hello" as its version; reinstall it with: get tool`,
		"echo no node >&2; exit 3":           "tool --version failed (exit status 3: no node); reinstall it with: get tool",
	} {
		actual, err := program.GetVersion(t.Context(), newMemberWithScript(t, script))
		if err != nil {
			actual = err.Error()
		}
		if actual != expected {
			t.Errorf("%s: got %q, expected %q", script, actual, expected)
		}
	}
}

func TestCheckInstalledUsesMemberPathAndDirectory(t *testing.T) {
	member := newMemberWithScript(t, "")
	for _, name := range []string{"tool", "./tool", member.Dir + "/tool"} {
		if err := (agent.Program{Name: name}).CheckInstalled(member); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	err := agent.Program{Name: "sh", Install: "get sh"}.CheckInstalled(member)
	if err == nil || !strings.Contains(err.Error(), "install it with: get sh") {
		t.Errorf("program only on the test's PATH: got %v, expected an install hint", err)
	}
	t.Chdir(member.Dir)
	member.Env["PATH"] = ".:"
	if err := (agent.Program{Name: "tool"}).CheckInstalled(member); err == nil {
		t.Error("the executable was found through a relative PATH entry")
	}
}
