package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"teams/internal/mockmodel"
	"teams/internal/pathutil"
)

// sourceRoot is found at start-up, before a test changes the working directory.
var sourceRoot = findModuleDirectory()

// FindSourceRoot returns the root of the source tree.
func FindSourceRoot() string { return sourceRoot }

func findModuleDirectory() string {
	directory, err := os.Getwd()
	if err != nil {
		panic(err)
	}
	for directory != "/" && !pathutil.Exists(filepath.Join(directory, "go.mod")) {
		directory = filepath.Dir(directory)
	}
	return directory
}

// memoizeScript returns a function that runs scripts/name once, and returns the path that it prints.
func memoizeScript(name string) func() (string, error) {
	return sync.OnceValues(func() (string, error) {
		cmd := exec.Command(filepath.Join(FindSourceRoot(), "scripts", name))
		cmd.Stderr = os.Stderr
		output, err := cmd.Output()
		if err != nil {
			return "", fmt.Errorf("scripts/%s: %w", name, err)
		}
		return strings.TrimSpace(string(output)), nil
	})
}

var (
	installAgents = memoizeScript("install-agents")
	buildTeams    = memoizeScript("build")
)

// UseTeams builds teams and links it into BinDir. TEAMS_TEST_BINARY
// names a build to use instead, such as an installed package's.
func (e *Env) UseTeams() {
	e.T.Helper()
	path := os.Getenv("TEAMS_TEST_BINARY")
	if path == "" {
		var err error
		path, err = buildTeams()
		e.RequireNoError(err)
	}
	e.LinkProgram("teams", path)
}

// UseAgent links the pinned version of the agent executable name into BinDir.
func (e *Env) UseAgent(name string) {
	e.T.Helper()
	agentsDir, err := installAgents()
	e.RequireNoError(err)
	e.LinkProgram(name, filepath.Join(agentsDir, name))
}

// UseClaude installs Claude Code, configured to use model and to trust the project.
func (e *Env) UseClaude(model *mockmodel.Server) {
	e.T.Helper()
	e.UseAgent("claude")
	e.Setenv("ANTHROPIC_BASE_URL="+model.URL, "ANTHROPIC_API_KEY="+fakeAPIKey,
		"HTTPS_PROXY="+model.URL, "NO_PROXY=127.0.0.1,localhost",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL=1")
	e.WriteFile(e.Home+"/.claude.json", fmt.Sprintf(
		`{"hasCompletedOnboarding":true,"customApiKeyResponses":{"approved":[%q],"rejected":[]},`+
			`"projects":{%s:{"hasTrustDialogAccepted":true}}}`,
		fakeAPIKey[len(fakeAPIKey)-20:], mockmodel.QuoteJSON(e.Project)))
}
