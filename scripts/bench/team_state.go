package main

import (
	"encoding/json/v2"
	"fmt"

	"teams/internal/testenv"
	"teams/team"
)

// The benchmarks access a team through the measured binary and the files of storage format 1,
// never through this build's store: it must not modify a team that the baseline runs.

func getTeamDir(env *testenv.Env) string { return env.Home + "/.local/state/teams/" + teamName }

func getInboxPath(env *testenv.Env, member string) string {
	return env.Home + "/.claude/teams/" + teamName + "/inboxes/" + member + ".json"
}

// readStatus returns member's stored status, or the zero Status if there is none yet.
func readStatus(env *testenv.Env, member string) team.Status {
	var status team.Status
	if content := env.ReadFile(getTeamDir(env) + "/members/" + member + ".json"); content != "" {
		env.RequireNoError(json.Unmarshal([]byte(content), &status))
	}
	return status
}

func readView(env *testenv.Env) team.View {
	var view team.View
	env.RequireNoError(json.Unmarshal([]byte(env.MustRun("teams", "status", "--json")), &view))
	return view
}

func waitUntilIdle(env *testenv.Env, member string) {
	env.WaitUntil(fmt.Sprintf("member %s to be idle", member), func() bool {
		status := readStatus(env, member)
		return status.State == team.Idle && status.PID != 0 && !status.Exited
	})
}

// withMemberIdentity returns a copy of env whose commands run as member.
func withMemberIdentity(env *testenv.Env, member string) *testenv.Env {
	return env.WithVars(team.TeamVar+"="+teamName, team.MemberVar+"="+member)
}
