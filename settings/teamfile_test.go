package settings

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"teams/internal/errkind"
	"teams/team"
)

const teamFileWithEveryKey = `name: My API
goal: Café hours
lead: {model: opus}
members:
  - name: Back End
    brief: |
      Own $(this).
      And that;
    role: Go-Expert
    agent: Claude
    dir: services/api
    env: {PORT: 8080, VERSION: 1.10, MASK: 007, DEBUG: no, EMPTY: }
    permissionMode: ACCEPTEDITS
    readOnly: yes
    worktree: True
    maySpawn: true
    claim: false
  - {name: 7, command: [sleep, 100], brief: }
  - {name: sh, command: echo "$HOME"}
  - {name: other, agent: acp, command: [other, --acp], model: big}
  - bare
tasks:
  - {key: api, subject: Write it, description: All of it, owner: Back End, check: true}
  - {subject: Document it, after: api}
  - Ship it
hooks:
  TeammateIdle: ./idle.sh
  TaskCompleted: [./lint.sh, {command: go, args: [vet], timeout: 30}]
`

func TestEveryKeyParsesInEachEncoding(t *testing.T) {
	for name, text := range encodeVariants(teamFileWithEveryKey) {
		t.Run(name, func(t *testing.T) {
			env := newFixture(t)
			file := env.mustParseTeamFile(text)
			assertEqual(t, []string{file.Path, file.Name, file.Goal}, []string{env.resolvePath(teamsFile), "my-api", "Café hours"})
			assertEqual(t, file.Lead, &team.Member{Name: team.DefaultLeadName, Model: "opus"})
			assertEqual(t, file.Members, []team.Member{
				{
					Name: "back-end", Brief: "Own $(this).\nAnd that;\n", Agent: team.Claude, Dir: "services/api",
					Role:       team.Role{Name: "Go-Expert", DisallowedTools: []string{"Edit", "Write", "NotebookEdit"}},
					Env:        map[string]string{"PORT": "8080", "VERSION": "1.10", "MASK": "007", "DEBUG": "no", "EMPTY": ""},
					Permission: team.AcceptEdits, Worktree: true, ReadOnly: true, MaySpawn: true, AssignedOnly: true,
				},
				{Name: "7", Agent: team.Command, Command: []string{"sleep", "100"}},
				{Name: "sh", Agent: team.Command, Command: []string{"sh", "-c", `echo "$HOME"`}},
				{Name: "other", Agent: team.ACP, Command: []string{"other", "--acp"}, Model: "big"},
				{Name: "bare"},
			})
			assertEqual(t, file.Tasks, []team.TaskSpec{
				{Key: "api", Subject: "Write it", Description: "All of it", Owner: "back-end", Check: "true"},
				{Subject: "Document it", After: []string{"api"}},
				{Subject: "Ship it"},
			})
			assertEqual(t, file.Hooks, team.Hooks{
				TeammateIdle:  []team.Hook{{Command: "./idle.sh"}},
				TaskCompleted: []team.Hook{{Command: "./lint.sh"}, {Command: "go", Args: []string{"vet"}, Timeout: 30}},
			})
		})
	}
}

func TestEmptyTeamFile(t *testing.T) {
	for _, text := range []string{"", "\ufeff", "# nothing yet\n", "---\n", "members:\nlead:\n---\n"} {
		if file := newFixture(t).mustParseTeamFile(text); file.Lead != nil || file.Members != nil {
			t.Errorf("parsing %q returned %+v", text, file)
		}
	}
}

func TestExplicitKeysOverrideMergedKeys(t *testing.T) {
	file := newFixture(t).mustParseTeamFile("members:\n- &a {name: a, model: x}\n- &b {name: b, model: y, dir: d}\n- {name: c, <<: [*a, *b]}")
	assertEqual(t, file.Members[2], team.Member{Name: "c", Model: "x", Dir: "d"})
}

func TestBriefIsPreservedVerbatim(t *testing.T) {
	brief := strings.Repeat("'a' \"b\" $(c) #(d) \x1b[1m ✳\n", 4000) + ";"
	assertEqual(t, newFixture(t).mustParseTeamFile("members: [{name: a, brief: " + strconv.Quote(brief) + "}]").Members[0].Brief, brief)
}

func TestInvalidTeamFiles(t *testing.T) {
	var memberNames strings.Builder
	for i := range team.MaxMembers {
		fmt.Fprintf(&memberNames, "m%d,", i)
	}
	for _, testCase := range []struct{ text, expected string }{
		{"name: a\nmembrs: []", `:2: unknown key "membrs"; did you mean "members"`},
		{"members:\n- name: a\n  permissions: plan", `:3: unknown key "permissions"; did you mean "permissionMode"`},
		{"members:\n- {name: a, cmd: x}", `did you mean "command"`},
		{"tasks:\n- {subject: a, desc: x}", `did you mean "description"`},
		{"hooks:\n  taskcompleted: [x]", `did you mean "TaskCompleted"`},
		{"- a", ":1: the file must be a mapping"},
		{"members:\n  a: {}", ":2: members must be a list"},
		{"lead: opus", ":1: lead must be a mapping"},
		{"goal: [a]", ":1: goal must be a string, not a list"},
		{"lead:\n  env: [A=b]", ":2: env must be a mapping"},
		{"lead:\n  env: {A=b}", `:2: "A=b" is not a valid variable name`},
		{"lead:\n  worktree: maybe", `:2: worktree must be true or false, not "maybe"`},
		{"hooks:\n  TaskCreated: [{command: a, timeout: 5s}]", ":2: timeout must be a number"},
		{"hooks:\n  TaskCreated: [{command: a, timeout: .nan}]", "number of seconds"},
		{"hooks:\n  TaskCreated: [{timeout: 5}]", ":2: TaskCreated: a hook needs a command"},
		{"members:\n- name: a\n  name: b", `:3: the key "name" is already on line 2`},
		{"members:\n- name: A b\n- name: a-B", `:3: the name "a-b" is already used on line 2`},
		{"members:\n- name: Team Lead", `:2: "team-lead" is the lead's name`},
		{"members:\n- name: all", ":2: the name \"all\" is reserved"},
		{"members:\n- brief: x", ":2: this member needs a name"},
		{"\nname: ../x", ":2: the name \"../x\""},
		{"lead:\n  agent: cursor", ":2: unknown agent"},
		{"lead:\n  permissionMode: all", ":2: unknown permission mode"},
		{"lead:\n  agent: acp", ":2: agent: acp needs a command"},
		{"lead:\n  agent: codex\n  command: x", ":3: command conflicts with agent"},
		{"lead:\n  command: []", ":2: command is empty"},
		{"lead:\n  command: ''", ":2: command is empty"},
		{"lead:\n  command: x\n  model: opus", ":3: model does not apply"},
		{"lead:\n  command: x\n  readOnly: true", ":3: readOnly does not apply"},
		{"tasks:\n- key: a", ":2: this task needs a subject"},
		{"tasks:\n- {key: a, subject: x}\n- {key: a, subject: y}", `:3: the task key "a" is already used on line 2`},
		{"tasks:\n- subject: a\n  check: ! grep TODO x", ":3: check starts with !"},
		{"goal: Review PR #142", `:1: YAML truncates goal at the comment "#142"`},
		{`goal: "a\0"`, "contains a NUL character"},
		{"name: a\ngoal: fix: this", `:2: mapping values are not allowed`},
		{"members:\n\t- a", "line 2 is indented with a tab"},
		{"name:\u00a0a\ngoal: b", "line 1 contains a no-break"},
		{"```yaml\nname: a\n```", "line 1 is a Markdown code fence"},
		{"name: a\n---\nname: b", ":2: a second YAML document"},
		{"name: a\ngoal: caf\xe9", ":2: invalid UTF-8"},
		{"lead: &a {<<: *a}", "are cyclic"},
		{"lead: {}\nmembers: [" + memberNames.String() + "]", ":2: 257 members exceed the limit"},
		{"tasks: [" + strings.Repeat("a,\n ", team.MaxTasks+1) + "]", "10001 tasks exceed the limit"},
		{"lead:\n  brief: " + strings.Repeat("x", team.MaxTextBytes+1), ":2: the brief "},
		{"goal: &a " + strings.Repeat("x", 200_000) + "\ntasks: [" + strings.Repeat("*a, ", 1000) + "]", "aliases expand"},
	} {
		t.Run(testCase.expected, func(t *testing.T) {
			path := newFixture(t).writeFile(teamsFile, testCase.text)
			_, err := ReadTeamFile(path)
			assertErrorKind(t, err, errkind.Usage, path, testCase.expected)
		})
	}
	_, err := ReadTeamFile(newFixture(t).resolvePath("missing.yaml"))
	assertErrorKind(t, err, errkind.Usage, "missing.yaml", "no such file")
}

// Every input yields a team file or a usage error.
func FuzzTeamFile(f *testing.F) {
	f.Add(teamFileWithEveryKey)
	f.Add("members: &a [*a, {<<: [*a]}]\n? [x]\n: y")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parseTeamFile(&sourceFile{path: "teams.yaml", text: []byte(text)}); err != nil {
			assertErrorKind(t, err, errkind.Usage, "teams.yaml")
		}
	})
}

func TestFindTeamFile(t *testing.T) {
	env := newFixture(t)
	nestedDirectory := env.resolvePath("my projé/a/b")
	requireNoError(t, os.MkdirAll(nestedDirectory+"/teams.yaml", 0o700))
	env.writeFile("teams.yaml", "")
	assertEqual(t, FindTeamFile(nestedDirectory, env.project), "")
	rootFile := env.writeFile(teamsFile, "")
	assertEqual(t, FindTeamFile(nestedDirectory, env.project), rootFile)
	assertEqual(t, FindTeamFile(env.root, env.project), rootFile)
	nestedFile := env.writeFile("my projé/a/teams.yml", "")
	assertEqual(t, FindTeamFile(nestedDirectory, env.project), nestedFile)
}

func TestOversizedListIsRejectedBeforeParsing(t *testing.T) {
	for name, text := range map[string]string{
		"flow":  "tasks: [" + strings.Repeat("a,", 1_900_000) + "]",
		"block": "tasks:\n" + strings.Repeat("-\n", 1_900_000),
	} {
		t.Run(name, func(t *testing.T) {
			path := newFixture(t).writeFile(teamsFile, text)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := ReadTeamFile(path)
			runtime.ReadMemStats(&after)
			assertErrorKind(t, err, errkind.Usage, path, "limit of 250000", "at most 10000 tasks")
			if allocatedBytes := after.TotalAlloc - before.TotalAlloc; allocatedBytes > 64<<20 {
				t.Errorf("allocated %d MB, expected at most 64 MB", allocatedBytes>>20)
			}
		})
	}
}

func TestMaximumTaskCountIsAccepted(t *testing.T) {
	var text strings.Builder
	text.WriteString("tasks:\n")
	for index := range team.MaxTasks {
		fmt.Fprintf(&text, "- {key: t%d, subject: s, description: 'a, b', owner: o, after: [x, y, z], check: make}\n", index)
	}
	assertEqual(t, len(newFixture(t).mustParseTeamFile(text.String()).Tasks), team.MaxTasks)
}
