package settings

import (
	"fmt"
	"path/filepath"
	"testing"
)

const pluginGate = `{"TaskCompleted":[{"hooks":[{"type":"command","command":"${CLAUDE_PLUGIN_ROOT}/gate"}]}]}`

// installPlugins records plugins of the marketplace "shop" as installed and enabled, and returns the directory that contains them.
func (env fixture) installPlugins() string {
	directory := filepath.Dir(env.writeFile("home/.claude/plugins/cache/marker", ""))
	env.writeFile("home/.claude/plugins/installed_plugins.json", fmt.Sprintf(
		`{"plugins":{"kit@shop":[{"installPath":%q}],"two@shop":[{"installPath":%q}]}}`, directory+"/kit", directory+"/two"))
	env.writeFile(userFile, `{"enabledPlugins":{"kit@shop":true,"two@shop":true,"absent@shop":true}}`)
	return directory
}

func TestPluginHooksRunUnlessDisabled(t *testing.T) {
	env := newFixture(t)
	directory := env.installPlugins()
	env.writeFile("home/.claude/plugins/cache/kit/hooks/hooks.json", `{"hooks":`+pluginGate+`}`)
	env.writeFile("home/.claude/plugins/cache/two/.claude-plugin/plugin.json", `{"hooks":[`+pluginGate+`,"./more.json"]}`)
	env.writeFile("home/.claude/plugins/cache/two/more.json",
		`{"hooks":{"TaskCreated":[{"hooks":[{"command":"sh","args":["${CLAUDE_PLUGIN_ROOT}/a"]}]}]}}`)
	loaded := env.mustLoad()
	hooks := loaded.Hooks()
	assertEqual(t, len(hooks.TaskCompleted), 2)
	assertEqual(t, hooks.TaskCompleted[1].Env["CLAUDE_PLUGIN_ROOT"], directory+"/two")
	assertEqual(t, hooks.TaskCreated[0].Args, []string{directory + "/two/a"})
	requests, err := loaded.ListTrustRequests(nil)
	requireNoError(t, err)
	assertEqual(t, len(requests)+len(loaded.Warnings), 0)

	env.writeFile("my projé/.claude/settings.json", `{"enabledPlugins":{"two@shop":false}}`)
	assertEqual(t, len(env.mustLoad().Hooks().TaskCompleted), 1)
	env.writeFile("home/.claude/plugins/cache/kit/hooks/hooks.json", `{"hooks":`)
	assertEqual(t, len(env.mustLoad().Warnings), 1)
}

func TestPluginInProjectNeedsTrustUnlessNamedOnCommandLine(t *testing.T) {
	env := newFixture(t)
	path := env.writeFile("my projé/kit/hooks/hooks.json", `{"hooks":`+pluginGate+`}`)
	loaded := env.mustLoad()
	requireNoError(t, loaded.AddCommandLinePlugins([]string{"--plugin-dir", "kit"}, env.project))
	assertEqual(t, len(loaded.UserHooks.TaskCompleted), 1)

	env.writeFile("my projé/.claude-plugin/marketplace.json", `{"plugins":[{"name":"kit","source":"./kit"}]}`)
	env.writeFile("home/.claude/plugins/known_marketplaces.json",
		fmt.Sprintf(`{"local":{"source":{"source":"directory"},"installLocation":%q}}`, env.project))
	env.writeFile("my projé/.claude/settings.json", `{"enabledPlugins":{"kit@local":true}}`)
	requests, err := env.mustLoad().ListTrustRequests(nil)
	requireNoError(t, err)
	assertEqual(t, len(requests), 1)
	assertEqual(t, requests[0].Path, path)
}

func TestPluginRoles(t *testing.T) {
	env := newFixture(t)
	root := env.installPlugins() + "/kit"
	env.writeFile("home/.claude/plugins/cache/kit/agents/a.md",
		"---\nname: critic\nskills: [style]\nhooks: "+pluginGate+"\n---\nRead ${CLAUDE_PLUGIN_ROOT}/rules.")
	env.writeFile("home/.claude/plugins/cache/kit/agents/sub/bare.md", "No front matter.")
	env.writeFile("home/.claude/plugins/cache/kit/skills/style/SKILL.md", "---\ndescription: d\n---\nBe brief.")
	role := env.mustLoadRole("kit:critic")
	assertEqual(t, role.Prompt, "Read "+root+"/rules.")
	assertEqual(t, role.SkillText, "# Skill style (its files are in "+root+"/skills/style)\nBe brief.\n")
	assertEqual(t, len(role.TeamHooks.TaskCompleted), 0)
	assertEqual(t, env.mustLoadRole("critic"), role)
	assertEqual(t, env.mustLoadRole("kit:sub:bare").Prompt, "No front matter.")
}

func TestIsPromptCommand(t *testing.T) {
	env := newFixture(t)
	env.installPlugins()
	env.writeFile("home/.claude/plugins/cache/kit/commands/ship.md", "Ship.")
	env.writeFile("home/.claude/commands/git/tidy.md", "Tidy.")
	env.writeFile("my projé/.claude/skills/audit/SKILL.md", "Audit.")
	env.writeFile("my projé/.claude/skills/hidden/SKILL.md", "---\nuser-invocable: false\n---\nHidden.")
	for text, expected := range map[string]bool{
		"/audit src": true, "/audit\nsrc": true, "/git:tidy": true, "/kit:ship now": true, "/code-review": true,
		"audit": false, "/": false, "/hidden": false, "/clear": false, "/audit/log is full": false, "/unknown": false,
	} {
		actual, err := env.mustLoad().IsPromptCommand(text, env.project)
		requireNoError(t, err)
		if actual != expected {
			t.Errorf("%q: got %v, expected %v", text, actual, expected)
		}
	}
}
