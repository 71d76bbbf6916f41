//go:build hosts

package e2e_test

import (
	"path/filepath"
	"testing"
)

func TestSSHSteering(t *testing.T) {
	f := newFixture(t, "ann")
	host := f.StartSSHHost("build")
	driver := getAgentDriver("claude")
	driver.install(f.Env, f.model)
	driver.install(host.Env, f.model)
	host.Publish()
	teamFile := f.writeTeamFile("lead: {command: [sleep, infinity]}\nmembers:\n- {name: ann, role: ann, permissionMode: default}\n")
	f.MustRun("teams", "up", "-f", teamFile, "--teammate-mode", "headless", "--detach", "--host", host.URL, "--allow", "Bash")
	workDirs, err := filepath.Glob(host.GetRootDir() + "/teams/*/worktrees/ann")
	f.RequireNoError(err)
	suite := steeringSuite{fixture: f, ann: f.agents["ann"], driver: driver, workDir: workDirs[0]}
	f.MustRun("teams", "task", "add", "SUBJECT "+suite.ann.newTrigger())
	suite.ann.waitForRequest()
	f.runSteps(t,
		step{"interrupt a command", suite.checkCommandInterrupt},
		step{"interrupt a request", suite.checkRequestInterrupt},
		step{"pause", suite.checkPause},
		step{"restart", suite.checkRestart},
	)
}
