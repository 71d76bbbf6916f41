package e2e_test

import (
	"strings"
	"testing"

	"teams/internal/testenv"
)

func TestProjectCommandsRequireTrust(t *testing.T) {
	f := newFixture(t)
	const teamYAML = "lead: {command: 'touch ran; exec sleep 3600'}\ntasks: [{subject: One, check: touch checked}]\n"
	f.WriteFile("teams.yaml", teamYAML)
	f.WriteFile(".claude/settings.json",
		`{"permissions":{"defaultMode":"acceptEdits"},"hooks":{"TaskCreated":[{"hooks":[{"type":"command","command":"touch hooked"}]}]}}`)
	runUp := func(flags ...string) testenv.Result {
		return f.Run("teams", append([]string{"up", "--teammate-mode", "headless", "--detach"}, flags...)...)
	}
	unsafeSettings := []string{"touch ran", "touch checked", "touch hooked", "acceptEdits"}
	f.assertDenied(runUp(), unsafeSettings...)
	f.assertDenied(runUp("--dry-run"), "teams trust")
	f.assertDenied(f.RunWithStdin("y\n", "teams", "run"), "teams trust") // piped input is not the user's consent
	result := runUp("-f", "teams.yaml")
	if strings.Contains(result.Stderr, "touch ran") {
		t.Errorf("a team file passed with -f must not require trust, got %+v", result)
	}
	f.assertDenied(result, "touch hooked")
	f.assertExists("ran", false)

	f.assertContains(f.MustRun("teams", "trust"), unsafeSettings...)
	f.assertExitCode(runUp(), 0)
	f.MustRun("teams", "task", "add", "Two")
	f.assertExists("hooked", true)
	f.MustRun("teams", "down")

	f.WriteFile("teams.yaml", strings.Replace(teamYAML, "touch ran", "touch changed", 1))
	f.assertDenied(runUp(), "touch changed")
	const command = "teams up --teammate-mode headless --detach"
	term := newTerminal(f.Env, "user", 40, command)
	term.waitForText("touch changed", "[y/N]")
	term.sendKeys("Enter")
	term.waitForText("nothing was started")
	f.assertExists("changed", false)
	term.enterLine("clear; " + command)
	f.WaitUntil("a second trust prompt", func() bool {
		contents := f.CapturePane("user:")
		return strings.Contains(contents, "[y/N]") && !strings.Contains(contents, "nothing was started")
	})
	term.sendKeys("y", "Enter")
	f.WaitUntil("the lead's command to run", func() bool { return f.pathExists("changed") })
}
