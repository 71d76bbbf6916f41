//go:build hosts

package e2e_test

import (
	"os"
	"path/filepath"
	"testing"
)

// TestSSHContract is TestContract with the teammates on another host, where they run as another
// user. It omits the file lease, which a member with its own clone does not need. OpenCode and Gemini CLI
// start slowly, so their steps that start more processes run only if TEAMS_TEST_EXHAUSTIVE is set.
func TestSSHContract(t *testing.T) {
	for _, driver := range listAgentDrivers() {
		t.Run(driver.agent, func(t *testing.T) {
			f := newFixture(t, "team-lead", "worker", "helper")
			host := f.StartSSHHost("build")
			driver.install(f.Env, f.model)
			driver.install(host.Env, f.model)
			host.Publish()
			suite := &contractSuite{fixture: f, driver: driver, lead: f.agents["team-lead"], worker: f.agents["worker"], workerHost: host}
			suite.mode = "headless"
			f.runSteps(t,
				step{"start", suite.checkStart},
				step{"trust", func() { // as the user does once, in the agent's dialog on the host
					repositories, err := filepath.Glob(host.GetRootDir() + "/projects/*/.git")
					f.RequireNoError(err)
					trusted := host.WithVars()
					trusted.Project = filepath.Dir(repositories[0])
					driver.install(trusted, f.model)
				}},
				step{"long message", suite.checkLongMessage},
				step{"idle delivery", suite.checkIdleDelivery},
				step{"mid-turn delivery", suite.checkMidTurnDelivery},
				step{"claim and check", suite.checkTaskClaimAndCompletion},
				step{"tokens", suite.checkTokenUsage},
				step{"API failure", suite.checkAPIFailure},
			)
			if driver.agent == "claude" || driver.agent == "codex" || os.Getenv("TEAMS_TEST_EXHAUSTIVE") != "" {
				f.runSteps(t, step{"restart", suite.checkRestart})
				suite.mode = "tmux"
				f.runSteps(t, step{"resume", suite.checkResume}, step{"lead", suite.checkLeadTools})
			}
			f.runSteps(t,
				step{"approval", suite.checkApproval},
				step{"down", suite.checkShutdown},
				step{"host", func() { waitForNoProcesses(host.Env) }},
			)
		})
	}
}
