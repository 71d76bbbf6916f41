package settings

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"teams/internal/pathutil"
	"teams/internal/permission"
	"teams/team"
)

// TeamFile is a parsed team file or preset. The owners and dependencies of its tasks
// are validated when the tasks are created.
type TeamFile struct {
	Path string // absolute; empty for a preset
	Name string
	Goal string
	// Lead is nil if the file has none.
	Lead *team.Member
	// Members have their Dir and Role.Name verbatim. Their Agent is empty unless the
	// file sets an agent or a command.
	Members   []team.Member
	Tasks     []team.TaskSpec
	Hooks     team.Hooks
	Setup     string
	Notify    string
	Check     string
	CheckJobs int // 0 if the file does not set it
	Allow     []string
	Context   team.ContextPolicy

	source *sourceFile
	spec   fileSpec
}

// FindTeamFile returns the first teams.yaml or teams.yml in directory or its ancestors
// up to project, or "" if there is none.
func FindTeamFile(directory, project string) string {
	directory = resolveDirectory(directory)
	project = resolveDirectory(project)
	for {
		if !pathutil.IsWithin(project, directory) {
			directory = project
		}
		for _, name := range []string{"teams.yaml", "teams.yml"} {
			path := filepath.Join(directory, name)
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				return path
			}
		}
		if directory == project {
			return ""
		}
		directory = filepath.Dir(directory)
	}
}

// ReadTeamFile reads and validates the team file at path. An empty file sets nothing.
func ReadTeamFile(path string) (*TeamFile, error) {
	source, err := readSourceFile(path)
	if err != nil {
		return nil, err
	}
	file, err := parseTeamFile(source)
	if err != nil {
		return nil, err
	}
	file.Path = source.path
	return file, nil
}

func parseTeamFile(source *sourceFile) (*TeamFile, error) {
	file := &TeamFile{source: source}
	if err := decodeYAML(source, source.text, &file.spec); err != nil {
		return nil, err
	}
	for _, parseSection := range []func() error{
		file.parseNameAndGoal, file.parseMembers, file.parseTasks, file.parseGates, file.parseHooks, file.parseAllow, file.parseContext,
	} {
		if err := parseSection(); err != nil {
			return nil, err
		}
	}
	return file, nil
}

// AnnotateTaskError prefixes a team.TaskSpecError with the file and line of the task.
// It returns any other error unchanged.
func (f *TeamFile) AnnotateTaskError(err error) error {
	if specErr, ok := errors.AsType[*team.TaskSpecError](err); ok {
		return f.source.errorf(f.spec.Tasks[specErr.Index].Position.line, "%w", err)
	}
	return err
}

// AnnotateMemberError prefixes err with the file and line of the member, if the file defines memberName.
func (f *TeamFile) AnnotateMemberError(memberName string, err error) error {
	if index := slices.IndexFunc(f.Members, func(member team.Member) bool { return member.Name == memberName }); index >= 0 {
		return f.source.errorf(f.spec.Members[index].Position.line, "%w", err)
	}
	if f.Lead != nil && f.Lead.Name == memberName {
		return f.source.errorf(f.spec.Lead.Position.line, "%w", err)
	}
	return err
}

func (f *TeamFile) parseNameAndGoal() error {
	if f.spec.Name != "" {
		name, err := team.NormalizeName(f.spec.Name)
		if err != nil {
			return f.source.errorf(f.spec.Position.findKeyLine("name"), "%w", err)
		}
		f.Name = name
	}
	f.Goal = strings.TrimSpace(f.spec.Goal)
	return f.source.checkTextSize(f.spec.Position.findKeyLine("goal"), "the goal", f.Goal)
}

func (f *TeamFile) parseMembers() error {
	leadName := team.DefaultLeadName
	memberCount := len(f.spec.Members)
	if spec := f.spec.Lead; spec != nil {
		if name := normalize(spec.Name); name == "" || name == team.LeadAlias {
			spec.Name = team.DefaultLeadName
		}
		lead, err := f.parseMember(*spec)
		if err != nil {
			return err
		}
		f.Lead = &lead
		leadName = lead.Name
		memberCount++
	}
	if memberCount > team.MaxMembers {
		return f.source.errorf(f.spec.Position.findKeyLine("members"), "%d members exceed the limit of %d", memberCount, team.MaxMembers)
	}
	nameLines := map[string]int{}
	for _, spec := range f.spec.Members {
		member, err := f.parseMember(spec)
		if err != nil {
			return err
		}
		line := spec.Position.findKeyLine("name")
		if member.Name == leadName {
			return f.source.errorf(line, "%q is the lead's name; define the lead under the key lead, or choose another name", member.Name)
		}
		if firstLine, ok := nameLines[member.Name]; ok {
			return f.source.errorf(line, "the name %q is already used on line %d; names are case-insensitive, and spaces become -",
				member.Name, firstLine)
		}
		nameLines[member.Name] = line
		f.Members = append(f.Members, member)
	}
	return nil
}

func (f *TeamFile) parseMember(spec memberSpec) (team.Member, error) {
	failAtKey := func(key, format string, args ...any) (team.Member, error) {
		return team.Member{}, f.source.errorf(spec.Position.findKeyLine(key), format, args...)
	}
	if isBlank(spec.Name) {
		return failAtKey("name", "this member needs a name")
	}
	name, err := team.NormalizeMemberName(spec.Name)
	if err != nil {
		return failAtKey("name", "%w", err)
	}
	member := team.Member{
		Name: name, Brief: spec.Brief, Role: team.Role{Name: spec.Role}, Command: spec.Command, Model: strings.TrimSpace(spec.Model),
		Dir: spec.Dir, Env: spec.Env, Worktree: spec.Worktree, MaySpawn: spec.MaySpawn, AssignedOnly: spec.Claim != nil && !*spec.Claim,
	}
	member.Fallbacks, err = f.parseFallbacks(spec.Fallback)
	if err != nil {
		return team.Member{}, err
	}
	member.Placement, err = f.parsePlacement(spec)
	if err != nil {
		return failAtKey("host", "%w", err)
	}
	if spec.ReadOnly {
		member.SetReadOnly()
	}
	if spec.Agent != "" {
		member.Agent, err = team.ParseAgent(string(spec.Agent))
		if err != nil {
			return failAtKey("agent", "%w", err)
		}
	}
	member.Context, err = team.ParseContextPolicy(string(spec.Context))
	if err != nil {
		return failAtKey("context", "%w", err)
	}
	if spec.Permission != "" {
		member.Permission, err = team.ParsePermissionMode(string(spec.Permission))
		if err != nil {
			return failAtKey("permissionMode", "%w", err)
		}
	}
	switch {
	case member.Command == nil && member.Agent == team.ACP:
		return failAtKey("agent", "agent: acp needs a command, the program that implements the protocol")
	case member.Command == nil:
	case len(member.Command) == 0 || isBlank(member.Command[0]):
		return failAtKey("command", "command is empty")
	case member.Agent == "":
		member.Agent = team.Command
		for _, key := range []string{"role", "model", "fallback", "permissionMode", "context", "readOnly"} {
			if _, ok := spec.Position.keyLines[key]; ok {
				return failAtKey(key, "%s does not apply to a command member; remove it, or add agent: acp if the command is an ACP agent", key)
			}
		}
	case member.Agent != team.ACP:
		return failAtKey("command", "command conflicts with agent: %s; remove one of them", member.Agent)
	}
	return member, f.source.checkTextSize(spec.Position.findKeyLine("brief"), "the brief", member.Brief)
}

func (f *TeamFile) parseTasks() error {
	if taskCount := len(f.spec.Tasks); taskCount > team.MaxTasks {
		return f.source.errorf(f.spec.Position.findKeyLine("tasks"), "%d tasks exceed the limit of %d", taskCount, team.MaxTasks)
	}
	keyLines := map[string]int{}
	for _, spec := range f.spec.Tasks {
		findKeyLine := spec.Position.findKeyLine
		task := team.TaskSpec{
			Key: spec.Key, Subject: strings.TrimSpace(spec.Subject), Description: spec.Description, After: spec.After, Check: spec.Check,
			Priority: spec.Priority,
			Reviewer: spec.Reviewer,
		}
		if task.Subject == "" {
			return f.source.errorf(findKeyLine("subject"), "this task needs a subject")
		}
		if firstLine, ok := keyLines[spec.Key]; ok && spec.Key != "" {
			return f.source.errorf(findKeyLine("key"), "the task key %.40q is already used on line %d", spec.Key, firstLine)
		}
		keyLines[spec.Key] = findKeyLine("key")
		if spec.Owner != "" {
			owner, err := team.NormalizeName(spec.Owner)
			if err != nil {
				return f.source.errorf(findKeyLine("owner"), "%w", err)
			}
			task.Owner = owner
		}
		if err := f.source.checkTextSize(findKeyLine("description"), "the description", spec.Description); err != nil {
			return err
		}
		f.Tasks = append(f.Tasks, task)
	}
	return nil
}

func (f *TeamFile) parseHooks() error {
	for eventIndex, event := range listHookEvents(&f.Hooks) {
		for _, spec := range f.spec.Hooks.getLists()[eventIndex] {
			hook := team.Hook{Command: spec.Command, Args: spec.Args, Timeout: spec.Timeout}
			if err := validateHook(hook); err != nil {
				return f.source.errorf(spec.Position.line, "%s: %w", event.name, err)
			}
			*event.hooks = append(*event.hooks, hook)
		}
	}
	return nil
}

func (f *TeamFile) parseAllow() (err error) {
	f.Allow, err = permission.AddAllowRules(nil, f.spec.Allow...)
	if err != nil {
		return f.source.errorf(f.spec.Position.findKeyLine("allow"), "%w", err)
	}
	return nil
}

func (f *TeamFile) parseContext() (err error) {
	f.Context, err = team.ParseContextPolicy(string(f.spec.Context))
	if err != nil {
		return f.source.errorf(f.spec.Position.findKeyLine("context"), "%w", err)
	}
	return nil
}
