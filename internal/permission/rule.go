package permission

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"

	"teams/internal/errkind"
	"teams/internal/pathutil"
	"teams/internal/shell"
	"teams/team"
)

// The tools whose rules have a pattern, by Claude Code's names.
const (
	ShellTool = "Bash"
	EditTool  = "Edit"
	ReadTool  = "Read"
	FetchTool = "WebFetch"
)

const (
	// MaxAllowRules is the maximum number of allow rules of one team.
	MaxAllowRules = 1000
	maxRuleBytes  = 2000
	mcpPrefix     = "mcp__"
	domainPrefix  = "domain:"
)

// Rule is a permission rule in Claude Code's syntax: Tool, or Tool(Pattern).
type Rule struct{ Tool, Pattern string }

// ParseRule splits text. It accepts any text; an invalid rule matches nothing.
func ParseRule(text string) Rule {
	text = strings.TrimSpace(text)
	tool, pattern, hasPattern := strings.Cut(text, "(")
	if !hasPattern || !strings.HasSuffix(pattern, ")") {
		return Rule{Tool: text}
	}
	return Rule{Tool: tool, Pattern: strings.TrimSpace(strings.TrimSuffix(pattern, ")"))}
}

func (r Rule) String() string {
	if r.Pattern == "" {
		return r.Tool
	}
	return r.Tool + "(" + r.Pattern + ")"
}

// NormalizeAllowRule returns text as it is stored, or a usage error if it could never match a call.
func NormalizeAllowRule(text string) (string, error) {
	rule := ParseRule(text)
	if problem := rule.describeProblem(text); problem != "" {
		return "", errkind.Usage.Errorf("invalid rule %.100q: %s", text, problem)
	}
	return rule.String(), nil
}

// AddAllowRules validates added, and returns rules followed by those that it does not contain.
func AddAllowRules(rules []string, added ...string) ([]string, error) {
	rules = slices.Clone(rules)
	for _, text := range added {
		rule, err := NormalizeAllowRule(text)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
		if len(rules) > MaxAllowRules {
			return nil, errkind.Usage.Errorf("a team has at most %d allow rules", MaxAllowRules)
		}
	}
	return rules, nil
}

func (r Rule) describeProblem(text string) string {
	patternTools := []string{ShellTool, EditTool, ReadTool, FetchTool, "Write", "Skill", "Agent"}
	toolIndex := slices.IndexFunc(patternTools, func(tool string) bool { return strings.EqualFold(tool, r.Tool) })
	switch {
	case len(text) > maxRuleBytes || strings.ContainsFunc(strings.TrimSpace(text), unicode.IsControl):
		return "a rule is one line of at most 2000 bytes"
	case toolIndex >= 0 && patternTools[toolIndex] != r.Tool:
		return "the tool's name is " + patternTools[toolIndex]
	case !regexp.MustCompile(`^([A-Z][A-Za-z]*|mcp__[\w.-]+\*?)$`).MatchString(r.Tool):
		return "expected Tool or Tool(pattern), such as Bash(npm test *), Edit(src/**), WebFetch(domain:go.dev) or mcp__server__tool"
	case r.Pattern == "" && strings.Contains(text, "("):
		return "the pattern is empty; omit the parentheses to allow every use of the tool"
	case r.Pattern == "":
		return ""
	case toolIndex < 0:
		return "only " + strings.Join(patternTools, ", ") + " take a pattern"
	case r.Tool == FetchTool && !strings.HasPrefix(r.Pattern, domainPrefix):
		return "expected WebFetch(domain:HOST)"
	case r.Tool == ShellTool && len(shell.ParseScript(r.Pattern).Commands) > 1:
		return "each command of a compound command is matched separately; give one rule for each"
	case r.HasPathPattern() && !doublestar.ValidatePattern(r.Pattern):
		return "the path pattern has an unclosed [ or {"
	}
	return ""
}

// HasPathPattern reports whether r.Pattern is a path in gitignore syntax.
func (r Rule) HasPathPattern() bool {
	return r.Pattern != "" && (r.Tool == ReadTool || IsEditTool(r.Tool))
}

// Anchor rewrites a path pattern that is relative to the working directory as one with a leading slash.
// As in Claude Code, a file name matches at any depth, and so does NAME/** if isRestriction is true.
func (r Rule) Anchor(isRestriction bool) Rule {
	if !r.HasPathPattern() || strings.HasPrefix(r.Pattern, "/") || strings.HasPrefix(r.Pattern, "~/") {
		return r
	}
	pattern := strings.TrimPrefix(r.Pattern, "./")
	name := strings.TrimSuffix(pattern, "/")
	if isRestriction {
		name = strings.TrimSuffix(name, "/**")
	}
	if !strings.Contains(name, "/") {
		pattern = "**/" + pattern
	}
	return Rule{Tool: r.Tool, Pattern: "/" + pattern}
}

// IsRelativeToRoot reports whether r.Pattern is a path with one leading slash.
func (r Rule) IsRelativeToRoot() bool {
	return r.HasPathPattern() && strings.HasPrefix(r.Pattern, "/") && !strings.HasPrefix(r.Pattern, "//")
}

// Resolve rewrites a path pattern with one leading slash as an absolute pattern below root.
func (r Rule) Resolve(root string) Rule {
	if !r.IsRelativeToRoot() {
		return r
	}
	return Rule{Tool: r.Tool, Pattern: "/" + filepath.Join(escapeGlob(root), r.Pattern)}
}

func escapeGlob(path string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`).Replace(path)
}

// matches reports whether r applies to requirement.
func (r Rule) matches(requirement team.Requirement) bool {
	switch {
	case !r.matchesTool(requirement.Tool):
		return false
	case r.Pattern == "" || strings.Trim(r.Pattern, ":* ") == "" && !r.HasPathPattern():
		return !requirement.NeedsSpecificRule
	case r.HasPathPattern():
		return r.matchesPath(requirement.Root, requirement.Subject)
	case requirement.NeedsSpecificRule && strings.HasPrefix(r.Pattern, "*"):
		return false
	}
	pattern := r.Pattern
	if prefix, isLegacy := strings.CutSuffix(pattern, ":*"); isLegacy && r.Tool != FetchTool {
		pattern = prefix + " *"
	}
	prefix, hasOptionalArgs := strings.CutSuffix(pattern, " *")
	return matchWildcard(pattern, requirement.Subject) || hasOptionalArgs && matchWildcard(prefix, requirement.Subject)
}

func (r Rule) matchesTool(tool string) bool {
	isServerRule := strings.HasPrefix(r.Tool, mcpPrefix) && strings.Count(r.Tool, "__") == 1
	return matchWildcard(r.Tool, tool) || tool == EditTool && r.Tool == "Write" || isServerRule && strings.HasPrefix(tool, r.Tool+"__")
}

// matchesPath reports whether the pattern matches path or one of its parent directories.
func (r Rule) matchesPath(root, path string) bool {
	pattern := r.Anchor(false).Resolve(root).Pattern
	if relativePattern, isInHome := strings.CutPrefix(pattern, "~/"); isInHome {
		pattern = escapeGlob(pathutil.Resolve(os.Getenv("HOME"))) + "/" + relativePattern
	}
	pattern = filepath.Clean(pattern)
	return doublestar.MatchUnvalidated(pattern, path) || doublestar.MatchUnvalidated(pattern+"/**", path)
}

// matchWildcard reports whether text matches pattern, in which * is any text and \* is an asterisk.
func matchWildcard(pattern, text string) bool {
	segments := strings.Split(strings.ReplaceAll(pattern, `\*`, "\x00"), "*")
	for index, segment := range segments {
		segment = strings.ReplaceAll(segment, "\x00", "*")
		var found bool
		switch {
		case len(segments) == 1:
			return text == segment
		case index == 0:
			text, found = strings.CutPrefix(text, segment)
		case index == len(segments)-1:
			found = strings.HasSuffix(text, segment)
		default:
			_, text, found = strings.Cut(text, segment)
		}
		if !found {
			return false
		}
	}
	return true
}

func matchesAnyRule(rules []string, requirement team.Requirement) bool {
	return slices.ContainsFunc(rules, func(rule string) bool { return ParseRule(rule).matches(requirement) })
}

// Covers reports whether there are requirements, and one of allowRules matches each.
func Covers(allowRules []string, requirements []team.Requirement) bool {
	isUncovered := func(requirement team.Requirement) bool { return !matchesAnyRule(allowRules, requirement) }
	return len(requirements) > 0 && !slices.ContainsFunc(requirements, isUncovered)
}
