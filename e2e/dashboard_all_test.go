package e2e_test

import "testing"

func TestDashboardOfAllTeams(t *testing.T) {
	f := newFixture(t)
	teamFile := f.writeTeamFile("lead: {command: [sleep, infinity]}\n")
	term := newTerminal(f.Env, "watch", 30, "teams status --all --watch")
	term.waitForText("No team is running")
	for _, name := range []string{"api", "web"} {
		f.WriteFile(f.Root+"/"+name+"/README", "")
		f.MustRun("sh", "-c", `cd "$1" && teams up --name "$2" -f "$3" --teammate-mode headless --detach`, "sh", f.Root+"/"+name, name, teamFile)
	}
	term.waitForText("❯ api 1 working", "web 1 working")
	f.MustRun("teams", "pause", "web")
	term.waitForText("web 1 paused")
	term.sendKeys("Down")
	term.waitForText("❯ web")
	term.sendKeys("Enter")
	term.waitForText("web · headless · paused", "Members")
	term.sendKeys("q")
	term.waitForText("open the team's dashboard")
	f.MustRun("teams", "down", "--team", "api")
	term.waitForText("❯ web")
}
