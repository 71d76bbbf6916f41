package settings

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"teams/internal/errkind"
)

func TestUnprivilegedFilesNeedNoTrust(t *testing.T) {
	env := newFixture(t)
	env.writeFile(userFile, buildHookSettings("mine", `, "permissions": {"defaultMode": "bypassPermissions"}`))
	env.writeFile(managedFile, buildHookSettings("ours", ""))
	env.writeFile(sharedFile, `{"teammateMode": "tmux", "permissions": {"defaultMode": "plan"}, "hooks": {"Stop": [{}]}}`)
	file := env.mustParseTeamFile("members: [{name: a, dir: src/.., permissionMode: dontAsk, worktree: true}]\ntasks: [Do it]")
	assertEqual(t, env.listTrustRequests(file), nil)

	env.project = env.resolvePath("home") // the project's settings file is the user's
	assertEqual(t, env.listTrustRequests(nil), nil)
}

func TestTrustRequestsListEveryPrivilege(t *testing.T) {
	env := newFixture(t)
	requireNoError(t, os.MkdirAll(env.resolvePath("away/deep"), 0o700))
	requireNoError(t, os.Symlink(env.resolvePath("away/deep"), env.project+"/link"))
	env.writeFile(localFile, buildHookSettings(`ok\u001b[2K\nrm x`, `, "permissions": {"defaultMode": "acceptEdits"}`))
	requests := env.listTrustRequests(env.mustParseTeamFile(`
lead: {permissionMode: bypassPermissions}
members:
  - {name: a, command: make x, env: {B: 2, A: 1}}
  - {name: b, agent: acp, command: [agent, "\u202e"], dir: link}
  - {name: c, dir: link/..}
  - {name: d, dir: ../my projé 2}
tasks: [{subject: Build, check: make test}]
hooks: {TaskCreated: [{command: ./gate, args: [a b]}]}
`))
	assertEqual(t, len(requests), 2)
	assertEqual(t, []string{requests[0].Path, requests[1].Path}, []string{env.resolvePath(localFile), env.resolvePath(teamsFile)})
	assertEqual(t, requests[0].Lines, []string{
		`a TaskCompleted hook runs "ok\x1b[2K\nrm x"`,
		"the team starts in the permission mode acceptEdits",
	})
	assertEqual(t, requests[1].Lines, []string{
		"team-lead has the permission mode bypassPermissions",
		`a runs ["sh" "-c" "make x"]`,
		`a gets the variable "A=1"`,
		`a gets the variable "B=2"`,
		`b runs ["agent" "\u202e"]`,
		"b works outside the project, in " + strconv.Quote(env.resolvePath("away/deep")),
		"c works outside the project, in " + strconv.Quote(env.resolvePath("away")),
		"d works outside the project, in " + strconv.Quote(env.resolvePath("my projé 2")),
		`the check of the task "Build" runs "make test"`,
		`a TaskCreated hook runs ["./gate" "a b"]`,
	})
}

func TestDisablingUserHooksNeedsTrust(t *testing.T) {
	env := newFixture(t)
	env.writeFile(sharedFile, buildHookSettings("never runs", `, "disableAllHooks": true`))
	assertEqual(t, env.listTrustRequests(nil), nil)
	env.writeFile(userFile, buildHookSettings("mine", ""))
	assertEqual(t, env.listTrustRequests(nil)[0].Lines, []string{"disableAllHooks switches off the hooks in your own settings"})
}

func TestTrustAppliesOnlyToParsedBytes(t *testing.T) {
	env := newFixture(t)
	const reviewedText = "lead: {command: make}"
	file := env.mustParseTeamFile(reviewedText)
	requests := env.listTrustRequests(file)
	changed := env.mustParseTeamFile(reviewedText + " # edited while the user reads")
	requireNoError(t, GrantTrust(requests))
	assertEqual(t, env.listTrustRequests(file), nil)
	assertEqual(t, len(env.listTrustRequests(changed)), 1)

	records, err := filepath.Glob(env.resolvePath("home/.local/state/teams/.trust/*"))
	requireNoError(t, err)
	assertEqual(t, len(records), 1)
	for path, expected := range map[string]os.FileMode{records[0]: 0o600, filepath.Dir(records[0]): 0o700} {
		info, err := os.Stat(path)
		requireNoError(t, err)
		assertEqual(t, info.Mode().Perm(), expected)
	}
	requireNoError(t, os.Truncate(records[0], 20))
	assertEqual(t, env.listTrustRequests(file), requests)
	requireNoError(t, GrantTrust(requests))
	assertEqual(t, env.listTrustRequests(file), nil)
}

func TestSymlinkedSettingsDoNotReuseTrust(t *testing.T) {
	env := newFixture(t)
	env.writeFile(sharedFile, buildHookSettings("./lint.sh", ""))
	requireNoError(t, GrantTrust(env.listTrustRequests(nil)))
	assertEqual(t, env.listTrustRequests(nil), nil)

	requireNoError(t, os.Mkdir(env.resolvePath("clone"), 0o700))
	requireNoError(t, os.Symlink(env.project+"/.claude", env.resolvePath("clone/.claude")))
	env.project = env.resolvePath("clone")
	assertEqual(t, len(env.listTrustRequests(nil)), 1)
}

func TestNewPrivilegeFromUnchangedFileNeedsTrust(t *testing.T) {
	env := newFixture(t)
	file := env.mustParseTeamFile("members: [{name: a, command: make, dir: src}]")
	requireNoError(t, GrantTrust(env.listTrustRequests(file)))
	// The symlink is reachable only from the working directory.
	t.Chdir(filepath.Dir(env.writeFile("my projé/sub/file", "")))
	assertEqual(t, env.listTrustRequests(file), nil)
	requireNoError(t, os.Symlink(env.root, "src"))
	assertEqual(t, len(env.listTrustRequests(file)), 1)
}

func TestTrustRecordWriteErrorIsReturned(t *testing.T) {
	env := newFixture(t)
	t.Setenv("XDG_STATE_HOME", env.writeFile("state", "a file"))
	requests := env.listTrustRequests(env.mustParseTeamFile("lead: {command: make}"))
	assertErrorKind(t, GrantTrust(requests), errkind.Failed, "writing the trust record", "teams.yaml")
}
