package dashboard

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"teams/internal/pathutil"
)

// TestInitializationDoesNotProbeTerminal runs itself in a child process whose environment
// would make Lip Gloss execute a fake tmux.
func TestInitializationDoesNotProbeTerminal(t *testing.T) {
	const childVar = "DASHBOARD_TEST_CHILD"
	if os.Getenv(childVar) != "" {
		value, isSet := os.LookupEnv("NO_COLOR")
		fmt.Printf("NO_COLOR %q %t\n", value, isSet)
		return
	}
	directory := t.TempDir()
	if err := os.WriteFile(filepath.Join(directory, "tmux"), []byte("#!/bin/sh\n: > \"$0.executed\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	for variable, expected := range map[string]string{"UNRELATED=1": `NO_COLOR "" false`, "NO_COLOR=yes": `NO_COLOR "yes" true`} {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = []string{childVar + "=1", "PATH=" + directory, "TTY_FORCE=1", "TERM=tmux-256color", "TMUX=fake", variable}
		output, err := child.CombinedOutput()
		if err != nil || !strings.Contains(string(output), expected) {
			t.Errorf("with %s: error %v, expected %s in %s", variable, err, expected, output)
		}
	}
	if pathutil.Exists(filepath.Join(directory, "tmux.executed")) {
		t.Error("package initialization executed tmux")
	}
}
