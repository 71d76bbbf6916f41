package mode_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"teams/internal/errkind"
	"teams/internal/testenv"
	"teams/launcher/mode"
)

// TestMain lets a test run this binary in a pane, to write the resolved modes to a file.
func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != "modes" {
		os.Exit(m.Run())
	}
	if os.WriteFile(os.Args[2], []byte(resolveAllModes(context.Background())), 0o600) != nil {
		os.Exit(1)
	}
}

// resolveAllModes returns what split-pane, tmux, iterm2 and auto resolve to: the mode, with +
// for InsideTmux and ! for PrintReason, or the exit code.
func resolveAllModes(ctx context.Context) string {
	var results []string
	for _, requested := range []string{"split-pane", "tmux", "iterm2", "auto"} {
		selection, err := mode.Resolve(ctx, requested)
		result := string(selection.Mode)
		if selection.InsideTmux {
			result += "+"
		}
		if selection.PrintReason {
			result += "!"
		}
		if err != nil {
			result += fmt.Sprint(errkind.KindOf(err))
		} else if selection.Reason == "" {
			result += "(no reason)"
		}
		results = append(results, result)
	}
	return strings.Join(results, " ")
}

func TestResolveForEachTerminal(t *testing.T) {
	const unavailable = "3 3 3 in-process!"
	for _, testCase := range []struct {
		name, vars     string
		iTerm2, noTmux bool
		expected       string
		errorText      string // in the error for tmux, if it has one
	}{
		{name: "a plain terminal", expected: "tmux tmux 3 in-process!"},
		{name: "no tmux", noTmux: true, expected: unavailable, errorText: "install it"},
		{name: "VS Code", vars: "TERM_PROGRAM=vscode", expected: unavailable, errorText: "VS Code's terminal; start tmux first"},
		{name: "Windows Terminal", vars: "WT_SESSION=1", expected: unavailable, errorText: "Windows Terminal; start tmux first"},
		{name: "Ghostty", vars: "TERM_PROGRAM=ghostty", expected: unavailable, errorText: "Ghostty; start tmux first"},
		{name: "VS Code started from iTerm2", iTerm2: true, vars: "TERM_PROGRAM=vscode", expected: unavailable, errorText: "VS Code"},
		{name: "iTerm2", iTerm2: true, expected: "iterm2 tmux iterm2 iterm2!"},
		{name: "iTerm2, no tmux", iTerm2: true, noTmux: true, expected: "iterm2 iterm2! iterm2 iterm2!"},
		{name: "iTerm2, API off", iTerm2: true, vars: testenv.ITerm2APIDisabled, expected: "tmux tmux 3 in-process!"},
		{name: "iTerm2, API off, no tmux", iTerm2: true, noTmux: true, vars: testenv.ITerm2APIDisabled,
			expected: unavailable, errorText: "Python API"},
		{name: "iTerm2 over ssh", vars: "LC_TERMINAL=iTerm2", expected: "tmux tmux 3 in-process!"},
	} {
		t.Run(testCase.name, func(t *testing.T) {
			env := testenv.New(t)
			if testCase.iTerm2 {
				env.UseITerm2()
			}
			if testCase.noTmux {
				env.RequireNoError(os.Remove(env.BinDir + "/tmux"))
			}
			env.WithVars(append(strings.Fields(testCase.vars), "PATH="+env.BinDir)...).ApplyToProcess()
			if actual := resolveAllModes(t.Context()); actual != testCase.expected {
				t.Errorf("actual %q, expected %q", actual, testCase.expected)
			}
			if _, err := mode.Resolve(t.Context(), "tmux"); err != nil &&
				(!strings.Contains(err.Error(), testCase.errorText) || !strings.Contains(err.Error(), "in-process")) {
				t.Errorf("%q lacks %q or the in-process hint", err, testCase.errorText)
			}
			for _, requested := range []string{"in-process", "headless"} {
				if selection, err := mode.Resolve(t.Context(), requested); err != nil || string(selection.Mode) != requested || selection.PrintReason {
					t.Errorf("%s: actual %+v, %v", requested, selection, err)
				}
			}
		})
	}
}

func TestResolveInsideTmuxIgnoresOuterTerminal(t *testing.T) {
	env := testenv.New(t)
	executable, err := os.Executable()
	env.RequireNoError(err)
	env.MustRun("tmux", "new-session", "-d", "env", "TERM_PROGRAM=vscode", "WT_SESSION=1", executable, "modes", env.ResolvePath("modes"))
	env.WaitUntil("the modes are written", func() bool { return env.ReadFile("modes") != "" })
	if actual, expected := env.ReadFile("modes"), "tmux+ tmux+ 3 tmux+!"; actual != expected {
		t.Errorf("actual %q, expected %q", actual, expected)
	}
}

func TestDetect(t *testing.T) {
	env := testenv.New(t)
	tmuxVars := env.MustRun("tmux", "new-session", "-dP", "-F", "TMUX=#{socket_path},#{pid},0 TMUX_PANE=#D", "sleep", "600")
	for vars, expected := range map[string]mode.Terminal{
		"":                                      mode.Unknown,
		tmuxVars + " TERM_PROGRAM=tmux":         mode.Unknown,
		tmuxVars + " TERM_PROGRAM=vscode":       mode.VSCode,
		"TERM=xterm-ghostty":                    mode.Ghostty,
		"TERM_PROGRAM=WezTerm WT_SESSION=1":     "WezTerm",
		"KITTY_WINDOW_ID=1 LC_TERMINAL=iTerm2":  mode.Kitty,
		"TERM_PROGRAM=iTerm.app ZELLIJ=0":       mode.Zellij,
		"TERM_PROGRAM=iTerm.app WT_SESSION=old": mode.ITerm2,
	} {
		env.WithVars(strings.Fields(vars)...).ApplyToProcess()
		if actual := mode.Detect(t.Context()); actual != expected {
			t.Errorf("%s: actual %s, expected %s", vars, actual, expected)
		}
	}
}

func TestUnknownModeIsUsageError(t *testing.T) {
	if _, err := mode.Resolve(t.Context(), "panes"); errkind.KindOf(err) != errkind.Usage {
		t.Errorf("actual %v", err)
	}
}
