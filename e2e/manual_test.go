package e2e_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"teams/internal/mockmodel"
	"teams/internal/testenv"
)

// readManual returns the README and every page, keyed by path relative to the source root.
func readManual(t *testing.T) stringMap {
	pages := stringMap{}
	paths, err := filepath.Glob(filepath.Join(testenv.FindSourceRoot(), "docs", "*.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range append(paths, filepath.Join(testenv.FindSourceRoot(), "README.md")) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[strings.TrimPrefix(path, testenv.FindSourceRoot()+"/")] = string(text)
	}
	return pages
}

// extractCodeBlocks returns a page's fenced blocks in one language.
func extractCodeBlocks(page, language string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```$").FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

func TestManualLinksResolve(t *testing.T) {
	pages := readManual(t)
	for path, text := range pages {
		if path != "README.md" && !strings.Contains(pages["README.md"], "]("+path+")") {
			t.Errorf("the README does not list %s", path)
		}
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+)[#)]`).FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(testenv.FindSourceRoot(), filepath.Dir(path), link[1])); err != nil {
				t.Errorf("%s links to %s, which is missing", path, link[1])
			}
		}
	}
}

func TestManualCommandsAndFlagsExist(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	// An invocation starts a code span, a line or a pipeline stage.
	invocationPattern := regexp.MustCompile("(?m)(?:(?:^|[ (])`|^(?:\\$ )?|\\| |\\$\\()teams ((?:task )?[a-z]+)((?: [^`|#;\n]*)?)")
	nonFlagPattern := regexp.MustCompile(`"[^"]*"|'[^']*'| -- .*|&&.*`)
	flagPattern := regexp.MustCompile(` (--?[a-z][a-z-]*)`)
	helpByCommand := stringMap{}
	invocationCount := 0
	for path, text := range readManual(t) {
		for _, match := range invocationPattern.FindAllStringSubmatch(text, -1) {
			command := match[1]
			if slices.Contains([]string{"pane", "hook", "mcp", "remote", "starts"}, command) { // internal subcommands, and prose
				continue
			}
			invocationCount++
			if helpByCommand[command] == "" {
				helpByCommand[command] = f.Run("teams", append(strings.Fields(command), "--help")...).Stdout
			}
			if !strings.Contains(helpByCommand[command], "Usage:\n  teams "+command) {
				t.Errorf("%s: there is no command `teams %s`", path, command)
			}
			for _, name := range flagPattern.FindAllStringSubmatch(nonFlagPattern.ReplaceAllString(match[2], ""), -1) {
				if !regexp.MustCompile(` ` + name[1] + `[, ]`).MatchString(helpByCommand[command]) {
					t.Errorf("%s: `teams %s` has no flag %s", path, command, name[1])
				}
			}
		}
	}
	if invocationCount < 100 {
		t.Errorf("only %d commands were found in the manual", invocationCount)
	}
}

const leadSummaryText = "LEAD-SUMMARY"

// replyAsCooperativeModel completes each task that it is assigned. As the lead of the build preset it
// creates two tasks, and as any lead it replies with leadSummaryText once it has the results.
func replyAsCooperativeModel(request mockmodel.Request) mockmodel.Reply {
	if reply, isReview := replyAsReviewer(request); isReview {
		return reply
	}
	taskMatch := regexp.MustCompile(`<teams-task id="(\d+)"`).FindStringSubmatch(request.NewText)
	switch {
	case taskMatch != nil:
		taskID := taskMatch[1]
		var calls []mockmodel.Call
		canWrite := slices.ContainsFunc(request.Tools, func(tool mockmodel.Tool) bool { return tool.Name == "Write" })
		if canWrite && strings.Contains(request.FirstText, "a git worktree of your own") {
			calls = append(calls, getAgentDriver("claude").newWriteCall("work-"+taskID, "done"))
		} else if strings.Contains(request.FirstText, "You are security,") {
			calls = append(calls, mockmodel.NewCall("mcp__teams__send_message", stringMap{"to": "tests", "text": "PEER-MESSAGE"}))
		}
		update := stringMap{"id": taskID, "status": "completed", "result": "FINDING-" + taskID}
		return mockmodel.ToolCallReply(append(calls, mockmodel.NewCall("mcp__teams__update_task", update))...)
	case request.ReplyCount == 0 && strings.Contains(request.FirstText, "You lead the building"):
		tasks := []stringMap{{"subject": "First half"}, {"subject": "Second half"}}
		return mockmodel.ToolCallReply(mockmodel.NewCall("mcp__teams__create_tasks", map[string][]stringMap{"tasks": tasks}))
	case strings.Contains(request.FirstText, "You lead a team") &&
		strings.Contains(request.Text, "FINDING-1") && strings.Contains(request.Text, "FINDING-2"):
		if strings.Contains(request.System+request.Text, "<teams-answer-schema") {
			return mockmodel.TextReply(`{"verdict":"approve","review":"` + leadSummaryText + `"}`)
		}
		return mockmodel.TextReply(leadSummaryText)
	}
	return mockmodel.TextReply("ok")
}

// newManualFixture returns an environment in which Claude Code is installed and uses replyAsCooperativeModel.
func newManualFixture(t *testing.T) *fixture {
	f := &fixture{Env: testenv.New(t), model: mockmodel.NewServer(replyAsCooperativeModel)}
	t.Cleanup(f.model.Close)
	f.UseClaude(f.model)
	return f
}

// runManualSection writes each YAML block of text to the file named on its first line, and
// runs the shell blocks. `teams up` runs in the returned terminal, and the next command
// starts once the lead's summary appears there.
func (f *fixture) runManualSection(text string) (userTerminal terminal) {
	f.T.Helper()
	for _, block := range extractCodeBlocks(text, "yaml") {
		name, _, _ := strings.Cut(block, "\n")
		f.WriteFile(strings.TrimPrefix(name, "# "), block)
	}
	for _, block := range extractCodeBlocks(text, "json") {
		f.WriteFile("verdict.json", block)
	}
	for line := range strings.Lines(strings.Join(extractCodeBlocks(text, "sh"), "")) {
		if !strings.HasPrefix(line, "teams up ") {
			f.MustRun("bash", "-euc", line)
			continue
		}
		userTerminal = newTerminal(f.Env, "user", 50, strings.Join(strings.Fields(line), " "))
		userTerminal.waitForText(leadSummaryText)
	}
	return userTerminal
}

func TestManualRecipes(t *testing.T) {
	assertMerged := func(f *fixture) { f.assertContains(f.MustRun("git", "ls-tree", "HEAD"), "work-1", "work-2") }
	assertionsByTitle := map[string]func(*fixture){
		"A pull request review from three sides": func(f *fixture) {
			f.assertContains(f.ReadFile("review.md"), "FINDING-1", "FINDING-2", "FINDING-3")
		},
		"A bug hunt with rival hypotheses": func(f *fixture) {
			if !slices.ContainsFunc(f.model.Requests(), func(request mockmodel.Request) bool {
				return strings.Contains(request.NewText, `<teams-task id="4"`) &&
					strings.Contains(request.NewText, "FINDING-2") && strings.Contains(request.NewText, "FINDING-3")
			}) {
				f.T.Fatalf("no investigator received the other investigators' hypotheses")
			}
		},
		"A feature in worktrees": assertMerged,
		"A pull request from the team's work": func(f *fixture) {
			f.assertContains(f.MustRun("git", "diff", "--name-only", "HEAD", "rate-limit"), "work-1", "work-2")
			f.assertContains(f.ReadFile("../pull-request.md"), "FINDING-1")
		},
		"With the tasks written out": func(f *fixture) {
			assertMerged(f)
			f.assertExists(f.Home+"/checked", true)
		},
		"A review in CI": func(f *fixture) {
			f.assertContains(f.ReadFile("review.json"), leadSummaryText)
			f.assertContains(f.ReadFile("report.html"), "FINDING-3")
		},
	}
	recipes := regexp.MustCompile(`(?m)^##+ `).Split(readManual(t)["docs/recipes.md"], -1)[1:]
	if len(recipes) != len(assertionsByTitle) {
		t.Fatalf("the page has %d recipes, expected %d", len(recipes), len(assertionsByTitle))
	}
	for _, recipe := range recipes {
		title, _, _ := strings.Cut(recipe, "\n")
		t.Run(title, func(t *testing.T) {
			if assertionsByTitle[title] == nil {
				t.Fatal("this recipe has no entry in assertionsByTitle")
			}
			f := newManualFixture(t)
			f.UseTeams()
			f.WriteFile("scripts/test", "#!/bin/sh\ntest -e work-1 && touch ~/checked\n")
			f.MustRun("sh", "-c", "git switch -qc feature && git add . && git commit -qm Test")
			f.runManualSection(recipe)
			assertionsByTitle[title](f)
		})
	}
}
