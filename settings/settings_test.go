package settings

import (
	"os"
	"strings"
	"testing"

	"teams/internal/errkind"
	"teams/team"
)

func TestDefaults(t *testing.T) {
	env := newFixture(t)
	env.writeFile(userFile, " \r\n")
	env.writeFile("my projé/.claude", "a file, not a directory")
	loaded := env.mustLoad()
	assertEqual(t, loaded.Mode, "in-process")
	assertEqual(t, loaded.Values, []Value{{modeKey, "in-process", "default"}, {enabledKey, "1", "default"}})
	assertEqual(t, loaded.Hooks(), team.Hooks{})
	requireNoError(t, loaded.CheckEnabled())
}

func TestLayerVariableAndFlagPrecedence(t *testing.T) {
	env := newFixture(t)
	for i, name := range []string{
		userFile, sharedFile, localFile, managedFile, "managed/managed-settings.d/10.json", "managed/managed-settings.d/20.json",
	} {
		mode := ListModes()[len(ListModes())-1-i]
		path := env.writeFile(name, "{\n\"teammateMode\": \""+mode+"\"}")
		assertEqual(t, env.mustLoad().Values[0], Value{modeKey, mode, path + ":2"})
	}
	env.writeFile("managed/managed-settings.d/.30.json", "hidden")
	env.writeFile("managed/managed-settings.d/30.json.bak", "a backup")
	t.Setenv(modeVariable, "Auto")
	assertEqual(t, env.mustLoad().Values[0], Value{modeKey, "auto", "the variable " + modeVariable})
	loaded, err := env.loadWithFlag(" TMUX")
	requireNoError(t, err)
	assertEqual(t, loaded.Values[0], Value{modeKey, "tmux", "--teammate-mode"})
	assertEqual(t, loaded.Mode, "tmux")
	_, err = env.loadWithFlag("screen")
	assertErrorKind(t, err, errkind.Usage, "--teammate-mode", `"screen"`, "in-process, split-pane")
}

func TestLayersMergeKeyByKey(t *testing.T) {
	env := newFixture(t)
	t.Setenv("CLAUDE_CONFIG_DIR", env.resolvePath("elsewhere"))
	env.writeFile(userFile, "not read")
	env.writeFile("elsewhere/settings.json",
		`{"teammateMode": "overridden", "subagentPromptCacheTtl": "1H", "permissions": {"defaultMode": "Plan"}}`)
	env.writeFile(sharedFile, `{"teammateMode": "auto", "teammateMode": "tmux", "subagentPromptCacheTtl": null,
		"permissions": {"allow": []}, "hooks": {"Stop": 1}, "env": {"a.b": [], "HALF": "\ud83d"}}`)
	loaded := env.mustLoad()
	assertEqual(t, []string{loaded.Mode, loaded.CacheTTL, string(loaded.Permission)}, []string{"tmux", "1h", "plan"})
}

func TestCheckEnabledPrecedence(t *testing.T) {
	env := newFixture(t)
	writeEnabledSetting := func(name, value string) string {
		return env.writeFile(name, `{"env": {"`+enabledVariable+`": `+value+`}}`)
	}
	for _, off := range []string{`"0"`, `0`, `false`, `"False"`} {
		path := writeEnabledSetting(userFile, off)
		assertErrorKind(t, env.mustLoad().CheckEnabled(), errkind.Denied, path+":1")
	}
	writeEnabledSetting(localFile, `"0"`)
	t.Setenv(enabledVariable, "1")
	requireNoError(t, env.mustLoad().CheckEnabled())
	path := writeEnabledSetting(managedFile, `"0"`)
	assertErrorKind(t, env.mustLoad().CheckEnabled(), errkind.Denied, path)
	t.Setenv(enabledVariable, "0")
	writeEnabledSetting(managedFile, `"1"`)
	requireNoError(t, env.mustLoad().CheckEnabled())
	requireNoError(t, os.Remove(path))
	assertErrorKind(t, env.mustLoad().CheckEnabled(), errkind.Denied, "shell")
}

func TestSettingsParseInEachEncoding(t *testing.T) {
	for name, text := range encodeVariants(buildHookSettings("./café", ",\n\"teammateMode\": \"Split-Pane\"")) {
		t.Run(name, func(t *testing.T) {
			env := newFixture(t)
			path := env.writeFile(userFile, text)
			loaded := env.mustLoad()
			assertEqual(t, loaded.Values[0], Value{modeKey, "split-pane", path + ":2"})
			assertEqual(t, loaded.UserHooks.TaskCompleted, []team.Hook{{Command: "./café"}})
		})
	}
}

func TestInvalidSettings(t *testing.T) {
	for _, testCase := range []struct{ text, expected string }{
		{"{\n\"a\": 1,\n}", ":2: invalid character ','"},
		{"{\n// why\n}", "no comments"},
		{"{\n\"a\": {\n\n", ":2: unexpected end of JSON"},
		{"[]", ":1: the file must be an object"},
		{"{\n\n\"teammateMode\": 3}", ":3: teammateMode must be a string"},
		{"{\n\"teammateMode\": \"screen\"}", `:2: unknown teammateMode "screen"`},
		{"{\n\"subagentPromptCacheTtl\": \"2h\"}", "5m, 1h"},
		{"{\"permissions\":\n{\"defaultMode\": \"all\"}}", ":2: unknown permission mode"},
		{`{"env": {"` + enabledVariable + `": "maybe"}}`, `"maybe"`},
		{`{"disableAllHooks": "yes"}`, "disableAllHooks must be true or false"},
		{`{"hooks": {"TaskCreated": {}}}`, "hooks.TaskCreated must be an array"},
		{"{\"hooks\": {\"TaskCreated\": [\n{\"type\": \"command\", \"command\": \"x\"}]}}", ":2: a TaskCreated hook belongs in a group"},
		{"{\"hooks\": {\"TaskCreated\": [{\"hooks\": [\n{\"command\": \"x\",\n\"timeout\": \"5\"}]}]}}",
			":3: hooks.TaskCreated.0.hooks.0.timeout must be a number"},
		{`{"hooks": {"TaskCreated": [{"hooks": [{"command": "x", "timeout": -1}]}]}}`, "number of seconds"},
		{buildHookSettings(" ", ""), ":1: TaskCompleted: a hook needs a command"},
		{"{\n\"a\": \"caf\xe9\"}", ":2: invalid UTF-8"},
		{"{}" + strings.Repeat(" ", team.MaxFileBytes), "limit of 4 MB"},
	} {
		t.Run(testCase.expected, func(t *testing.T) {
			env := newFixture(t)
			path := env.writeFile(sharedFile, testCase.text)
			_, err := env.loadWithFlag("")
			assertErrorKind(t, err, errkind.Usage, path, testCase.expected)
		})
	}
}

func TestHookLayers(t *testing.T) {
	const off, on, managedOnly = `, "disableAllHooks": true`, `, "disableAllHooks": false`, `, "allowManagedHooksOnly": true`
	joinCommands := func(hooks team.Hooks) (joined string) {
		for _, hook := range hooks.TaskCompleted {
			joined += hook.Command
		}
		return joined
	}
	for _, testCase := range []struct{ name, user, project, managed, expectedHooks, expectedUserHooks string }{
		{"all layers run and duplicates are removed", "", "", "", "upm", "um"},
		{"the user cannot disable managed hooks", off, "", "", "m", "m"},
		{"the project does not affect UserHooks", "", off, "", "m", "um"},
		{"a higher layer enables them again", off, on, "", "upm", "m"},
		{"managed settings disable all", on, on, off, "", ""},
		{"managed hooks only", "", "", managedOnly, "m", "m"},
		{"only managed settings can set allowManagedHooksOnly", "", managedOnly, "", "upm", "um"},
	} {
		t.Run(testCase.name, func(t *testing.T) {
			env := newFixture(t)
			env.writeFile(userFile, buildHookSettings("u", testCase.user))
			env.writeFile(sharedFile, buildHookSettings("p", testCase.project))
			env.writeFile(localFile, buildHookSettings("u", ""))
			env.writeFile(managedFile, buildHookSettings("m", testCase.managed))
			loaded := env.mustLoad()
			assertEqual(t, joinCommands(loaded.Hooks()), testCase.expectedHooks)
			assertEqual(t, joinCommands(loaded.UserHooks), testCase.expectedUserHooks)
		})
	}
}

func TestUnsupportedHooksProduceWarnings(t *testing.T) {
	env := newFixture(t)
	path := env.writeFile(userFile, `{"hooks": {"TeammateIdle": [{"matcher": "ignored", "hooks": [
		{"type": "prompt",
		 "prompt": "Done?"},
		{"type": "command", "command": "a", "shell": "powershell"},
		{"type": "command", "command": "b", "if": "Bash(*)"},
		{"type": "command", "command": "c", "async": true},
		{"type": "command", "command": "d", "args": [], "timeout": 1.5}]}]}}`)
	loaded := env.mustLoad()
	assertEqual(t, loaded.Hooks().TeammateIdle, []team.Hook{{Command: "c"}, {Command: "d", Args: []string{}, Timeout: 1.5}})
	assertEqual(t, loaded.Values[len(loaded.Values)-1], Value{"hooks.TeammateIdle", `["d"]`, path})
	assertEqual(t, len(loaded.Warnings), 4)
	for i, expected := range []string{
		`:2: a TeammateIdle hook will not run: its type is "prompt"`, "powershell", `"if"`, ":6: a TeammateIdle hook is marked async",
	} {
		if !strings.Contains(loaded.Warnings[i], expected) {
			t.Errorf("%q does not contain %q", loaded.Warnings[i], expected)
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	env := newFixture(b)
	run := func(b *testing.B) {
		for b.Loop() {
			env.mustLoad()
		}
	}
	b.Run("absent", run)
	env.writeFile(userFile, buildHookSettings("./lint.sh", `, "teammateMode": "tmux"`))
	env.writeFile(sharedFile, buildHookSettings("./test.sh", `, "permissions": {"defaultMode": "plan"}`))
	b.Run("small", run)
}
