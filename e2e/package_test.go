package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"teams/internal/mockmodel"
	"teams/internal/testenv"
)

// installFromClone runs the README's first shell block in a clone of the
// working tree, deletes the clone, and returns the installation prefix.
func installFromClone(t *testing.T, f *fixture, readme string) string {
	output, err := exec.Command("go", "env", "GOROOT", "GOCACHE", "GOMODCACHE", "GOPROXY").Output()
	f.RequireNoError(err)
	goEnv := strings.Split(string(output), "\n")
	buildEnv := f.WithVars("SOURCE="+testenv.FindSourceRoot(), "PATH="+goEnv[0]+"/bin:"+f.BinDir+":/usr/bin:/bin",
		"GOCACHE="+goEnv[1], "GOMODCACHE="+goEnv[2], "GOPROXY="+goEnv[3])
	cmd := buildEnv.Command(t.Context(), "bash", "-euc", `
		cd ..
		git init -q --bare origin.git
		origin() { git --git-dir=origin.git --work-tree="$SOURCE" "$@"; }
		origin add -A
		origin commit -qm Snapshot
		git clone -q "file://$PWD/origin.git" "a clone"
		cd "a clone"
		`+extractCodeBlocks(readme, "sh")[0])
	output, err = cmd.CombinedOutput() // no timeout, since Go's build cache may be cold
	if err != nil {
		f.T.Fatalf("%v\n%s", err, output)
	}
	f.assertContains(string(output), demoCompletionText)
	f.RequireNoError(os.RemoveAll(f.Root + "/a clone"))
	return f.Home + "/.local"
}

// TestInstalled exercises an installation: the extracted package at
// TEAMS_TEST_PREFIX if that is set, else one built from a clone.
func TestInstalled(t *testing.T) {
	f := newManualFixture(t)
	readme := readManual(t)["README.md"]
	prefix := os.Getenv("TEAMS_TEST_PREFIX")
	if prefix == "" {
		prefix = installFromClone(t, f, readme)
	}
	f.Setenv("PATH="+prefix+"/bin:"+f.BinDir+":/usr/bin:/bin", "XDG_DATA_DIRS="+prefix+"/share:/usr/share")
	f.LinkProgram("teams", prefix+"/bin/teams")

	f.runSteps(t,
		step{"the README's real team", func() {
			userTerminal := f.runManualSection("```sh\n" + extractCodeBlocks(readme, "sh")[1] + "```\n")
			userTerminal.enterLine("/exit")
			userTerminal.waitForText("has ended, with 3 of 3 task(s) completed")
			userTerminal.waitUntilRestored()
			f.MustRun("tmux", "kill-server")
			f.WaitUntil("tmux to exit", func() bool { return len(f.ListProcesses()) == 0 })
		}},
		step{"a review team in tmux", func() {
			previousRequestCount := len(f.model.Requests())
			f.MustRun("teams", "up", "Review the last commit", "--name", "panes", "--preset", "review", "--teammate-mode", "tmux", "--detach")
			f.WaitUntil("the lead's review", func() bool { return strings.Contains(f.CapturePanes(), leadSummaryText) })
			f.WaitUntil("one reviewer's message to reach another", func() bool {
				return slices.ContainsFunc(f.model.Requests()[previousRequestCount:], func(request mockmodel.Request) bool {
					return strings.Contains(request.FirstText, "You are tests,") && strings.Contains(request.Text, "PEER-MESSAGE")
				})
			})
			if panes := strings.Fields(f.MustRun("tmux", "list-panes", "-a", "-F", "#{pane_id}")); len(panes) != 4 {
				f.T.Fatalf("the panes are %v, expected 4", panes)
			}
		}},
		step{"each shell completes live names", func() { assertCompletionInEachShell(f, prefix) }},
		step{"down leaves no process", func() {
			f.assertContains(f.MustRun("teams", "down"), "3 of 3")
			f.WaitUntil("every process to exit", func() bool { return len(f.ListProcesses()) == 0 })
		}},
		step{"the man pages", func() {
			pages, err := filepath.Glob(prefix + "/share/man/man1/teams*.1.gz")
			f.RequireNoError(err)
			if commandCount := strings.Count(readManual(t)["docs/commands.md"], "\n## "); len(pages) != commandCount+1 {
				f.T.Fatalf("%d pages for %d commands", len(pages), commandCount)
			}
			for _, page := range pages {
				if result := f.Run("man", "--warnings", "-l", page); result.ExitCode != 0 || result.Stderr != "" {
					f.T.Fatalf("%s: %+v", page, result)
				}
			}
			f.assertContains(f.MustRun("man", "teams", "up"), "--teammate-mode", `teams up "Review the last commit" --preset review`)
		}},
	)
}

// assertCompletionInEachShell presses Tab in real shells, which load the installed scripts.
func assertCompletionInEachShell(f *fixture, prefix string) {
	f.WriteFile(f.Home+"/.bashrc", ". /usr/share/bash-completion/bash_completion\nPS1='ready> '\n")
	f.WriteFile(f.Home+"/.zshrc", "fpath=("+prefix+"/share/zsh/*(/) $fpath)\nautoload -U compinit && compinit -u\nPS1='ready> '\n")
	f.WriteFile(f.Home+"/.config/fish/config.fish", "function fish_prompt; echo 'ready> '; end\nset -g fish_autosuggestion_enabled 0\n")
	f.RequireNoError(os.MkdirAll(f.Home+"/.local/share/fish/generated_completions", 0o700)) // or fish reads every man page
	for _, shell := range []string{"bash", "zsh", "fish"} {
		userTerminal := terminal{f.Env, shell}
		f.MustRun("tmux", "new-session", "-d", "-s", shell, "-x", "120", shell, "-i")
		userTerminal.waitForText("ready>")
		for _, testCase := range []struct{ input, expected string }{
			{"teams sen", "teams send"},
			{" sec", "teams send security"},
			{" --team pan", "--team panes"},
			{"; teams up --preset rev", "--preset review"},
			{"; teams task show ", "for performance"},
		} {
			userTerminal.sendKeys("-l", testCase.input)
			userTerminal.sendKeys("Tab")
			if strings.HasSuffix(testCase.input, " ") {
				userTerminal.sendKeys("Tab") // bash lists the candidates on the second Tab
			}
			userTerminal.waitForText(testCase.expected)
		}
		userTerminal.runTmux("kill-session")
	}
}
