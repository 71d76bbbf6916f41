package permission

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"teams/internal/pathutil"
	"teams/internal/shell"
	"teams/team"
)

// analysis is a call, decomposed for matching against rules.
type analysis struct {
	root, directory string
	isRestricted    bool // the member is read-only, or is planning

	// requirements must all be covered for allow rules to allow the call. Read-only commands within root have none.
	requirements []team.Requirement
	// suggestedRules has, for each requirement, a rule that covers it, or "".
	suggestedRules []string
	// isUncoverable is true if no rule may allow the call.
	isUncoverable bool
	// accesses are what deny and ask rules are matched against.
	accesses []team.Requirement
	// mayWrite is true unless the call is known to change no file. writes is true if it is known to change one.
	mayWrite, writes bool
}

func (a Authorizer) analyzeCall(call Call) *analysis {
	result := &analysis{
		root:         pathutil.Resolve(cmp.Or(a.Policy.Root, a.Member.Dir)),
		directory:    cmp.Or(call.Dir, a.Member.Dir),
		isRestricted: a.Policy.ReadOnly || call.IsPlanning,
	}
	switch {
	case len(call.Edits) > 0:
		for _, path := range call.Edits {
			result.addWrite(path)
		}
	case call.RuleTool == ShellTool:
		result.addScript(call.Subject)
	case call.RuleTool == ReadTool:
		path := result.getAbsolutePath(call.Subject)
		result.addAccess(ReadTool, path)
		if !pathutil.IsWithin(a.Member.Dir, path) { // no agent needs a rule to read its own directory
			result.addPathRequirement(ReadTool, path)
		}
	case call.RuleTool == "":
		result.isUncoverable = true
		result.mayWrite = true
	default:
		result.addTool(call.RuleTool, call.Subject)
	}
	result.isUncoverable = result.isUncoverable || a.Policy.IgnoresAllowRules && len(result.requirements) > 0
	return result
}

func (a *analysis) addRequirement(requirement team.Requirement, suggestedPattern string) {
	a.requirements = append(a.requirements, requirement)
	rule, err := NormalizeAllowRule(Rule{Tool: requirement.Tool, Pattern: suggestedPattern}.String())
	if err != nil || suggestedPattern == "" && requirement.Subject != "" {
		rule = ""
	}
	a.suggestedRules = append(a.suggestedRules, rule)
}

func (a *analysis) addTool(tool, subject string) {
	requirement := team.Requirement{Tool: tool, Subject: subject}
	a.accesses = append(a.accesses, requirement)
	a.addRequirement(requirement, escapeWildcards(subject))
	a.mayWrite = strings.HasPrefix(tool, mcpPrefix) || isOneOf(tool, "PowerShell EnterWorktree ExitWorktree")
}

func escapeWildcards(text string) string { return strings.ReplaceAll(text, "*", `\*`) }

func (a *analysis) getAbsolutePath(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return a.directory + "/" + path // not cleaned: ".." after a symlink is the parent of its target
}

// addAccess records path and, since a deny rule applies to both, the target of its symlinks.
func (a *analysis) addAccess(tool, path string) {
	for _, subject := range []string{filepath.Clean(path), pathutil.Resolve(path)} {
		a.accesses = append(a.accesses, team.Requirement{Tool: tool, Subject: subject, Root: a.root})
	}
}

func (a *analysis) addPathRequirement(tool, path string) {
	path = pathutil.Resolve(path)
	requirement := team.Requirement{Tool: tool, Subject: path, Root: a.root}
	if relativePath, isInRoot := strings.CutPrefix(path, a.root+"/"); isInRoot {
		a.addRequirement(requirement, filepath.Join("/", escapeGlob(filepath.Dir(relativePath)), "**"))
		return
	}
	requirement.NeedsSpecificRule = tool == EditTool
	a.addRequirement(requirement, "/"+escapeGlob(path))
}

func (a *analysis) addWrite(path string) {
	a.mayWrite = true
	a.writes = true
	a.addAccess(EditTool, path)
	a.addPathRequirement(EditTool, path)
	baseDirectory := "/"
	if pathutil.IsWithin(a.root, path) {
		baseDirectory = a.root
	}
	a.isUncoverable = a.isUncoverable || a.isRestricted || isSensitivePath(baseDirectory, path)
}

func (a *analysis) addScript(commandLine string) {
	script := shell.ParseScript(commandLine)
	a.accesses = append(a.accesses, team.Requirement{Tool: ShellTool, Subject: commandLine})
	a.isUncoverable = script.IsOpaque
	a.mayWrite = script.IsOpaque
	startDirectory := a.directory
	for _, command := range script.Commands {
		for _, spelling := range listCommandSpellings(command) {
			a.accesses = append(a.accesses, team.Requirement{Tool: ShellTool, Subject: spelling})
		}
		a.addCommand(stripWrappers(command))
	}
	for _, input := range script.Inputs {
		a.isUncoverable = !a.addReads([]shell.Word{input}) || a.isUncoverable
	}
	for _, output := range script.Outputs {
		// After a cd, the directory of a relative path depends on which commands have succeeded.
		isAmbiguous := !output.IsLiteral || a.directory != startDirectory && !filepath.IsAbs(output.Value)
		a.isUncoverable = a.isUncoverable || isAmbiguous
		a.addWrite(a.getAbsolutePath(output.Value))
	}
}

func (a *analysis) addCommand(command shell.Command) {
	program := command.Words[0].Value
	isConfined := program == "echo" && !slices.ContainsFunc(command.Words, hasVariable) || a.addReads(command.Words[1:])
	if program == "cd" {
		isConfined = isConfined && len(command.Words) == 2 && command.Words[1].IsLiteral && command.Words[1].Value != "-"
		a.directory = a.getAbsolutePath(command.Words[len(command.Words)-1].Value)
	}
	if isReadOnlyCommand(command) {
		if isConfined {
			return
		}
	} else {
		a.mayWrite = true
		a.writes = a.writes || isFileWriter(command)
		a.isUncoverable = a.isUncoverable || a.isRestricted && a.writes
	}
	requirement := team.Requirement{Tool: ShellTool, Subject: command.String(), NeedsSpecificRule: a.isRestricted}
	a.addRequirement(requirement, suggestCommandPattern(command))
}

func hasVariable(word shell.Word) bool {
	return !word.IsLiteral && strings.Contains(strings.ReplaceAll(word.Source, "$?", ""), "$")
}

// addReads records each of words as a path that may be read. It reports whether all are within root.
func (a *analysis) addReads(words []shell.Word) (isConfined bool) {
	isConfined = true
	for _, word := range words {
		value := word.Value
		if strings.HasPrefix(value, "-") {
			value = strings.TrimLeft(value, "-abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789")
			value = strings.TrimPrefix(value, "=")
		}
		paths := []string{a.getAbsolutePath(value)}
		if word.IsGlob {
			matches, err := filepath.Glob(paths[0])
			isConfined = isConfined && err == nil && !strings.Contains("/"+value, "/.") // older shells expand .* to ..
			paths = append(paths, matches...)
		}
		for _, path := range paths {
			a.addAccess(ReadTool, path)
			resolvedPath := a.accesses[len(a.accesses)-1].Subject
			isConfined = isConfined && (word.IsLiteral || word.IsGlob) && strings.HasPrefix(resolvedPath+"/", a.root+"/")
		}
	}
	return isConfined
}

// suggestCommandPattern returns a pattern for the subcommand with any arguments, or else for exactly command.
func suggestCommandPattern(command shell.Command) string {
	values := command.ListValues()
	isSubcommand := func(index int) bool {
		return index < len(values) && command.Words[index].Source == values[index] && values[index][0] != '-' &&
			strings.Trim(values[index], "abcdefghijklmnopqrstuvwxyz0123456789:_-") == ""
	}
	prefixLength := 2
	if len(values) > 1 && isOneOf(values[1], "run exec x dlx tool -m") {
		prefixLength = 3
	}
	switch {
	case isInterpreter(values[0]) && (len(values) == 1 || slices.Contains(values, "-")): // its input is the program
		return ""
	case len(command.Assignments) > 0, !isSubcommand(prefixLength - 1),
		values[0] != "git" && isFileWriter(command), command.Words[0].Source != values[0]:
		return escapeWildcards(command.String())
	}
	return strings.Join(values[:prefixLength], " ") + " *"
}

// findRule returns the first of rules that applies to any part of the call, or "".
func (a *analysis) findRule(rules []string, project string) string {
	for _, text := range rules {
		rule := ParseRule(text)
		// From a worktree, a rule also protects the file in the user's checkout.
		if slices.ContainsFunc(a.accesses, rule.matches) || project != a.root && slices.ContainsFunc(a.accesses, rule.Resolve(project).matches) {
			return text
		}
	}
	return ""
}

// isCoveredBy reports whether allowRules allow the call.
func (a *analysis) isCoveredBy(allowRules []string) bool {
	return !a.isUncoverable && Covers(allowRules, a.requirements)
}

// listMissingRules returns the rules that would allow the call in addition to allowRules, or nil if there are none.
func (a *analysis) listMissingRules(allowRules []string) []string {
	var rules []string
	for index, requirement := range a.requirements {
		rule := a.suggestedRules[index]
		switch {
		case matchesAnyRule(allowRules, requirement) || matchesAnyRule(rules, requirement):
		case a.isUncoverable || rule == "" || !ParseRule(rule).matches(requirement):
			return nil
		default:
			rules = append(rules, rule)
		}
	}
	return rules
}
