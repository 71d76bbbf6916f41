package permission

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"teams/internal/pathutil"
)

// describeProtectedWrite returns why call is denied if it may change a file in Policy.ProtectedDirs, or "".
// A fork's history is full of the lead's absolute paths, which its model tends to reuse.
func (a Authorizer) describeProtectedWrite(call Call, parts *analysis) string {
	ownRoot := cmp.Or(a.Policy.Root, a.Member.Dir)
	for _, directory := range a.Policy.ProtectedDirs {
		isProtected := func(path string) bool {
			path = pathutil.Resolve(path)
			return pathutil.IsWithin(pathutil.Resolve(directory), path) && !pathutil.IsWithin(parts.root, path)
		}
		isDenied := slices.ContainsFunc(call.Edits, isProtected)
		if call.RuleTool == ShellTool && (parts.writes || parts.mayWrite) {
			isDenied = isProtected(parts.directory) || mentionsDirectory(strings.ReplaceAll(call.Subject, ownRoot, "."), directory)
		}
		if isDenied {
			return fmt.Sprintf("%s is the lead's directory, which a fork in a worktree must not change. Use the same relative path in %s.",
				directory, ownRoot)
		}
	}
	return ""
}

// mentionsDirectory reports whether commandLine contains directory, and not just a longer name that includes it.
func mentionsDirectory(commandLine, directory string) bool {
	return regexp.MustCompile(`(^|[^\w./-])` + regexp.QuoteMeta(directory) + `($|[^\w.-])`).MatchString(commandLine)
}
