package service

import (
	"context"
	"os"
	"slices"
	"strings"

	"teams/internal/errkind"
	"teams/internal/hookexec"
	"teams/internal/logging"
	"teams/internal/shell"
	"teams/team"
)

// CheckHookPrograms returns a usage error if a hook of roster starts a program that
// no member could run. It runs none of the hooks.
func CheckHookPrograms(ctx context.Context, roster *team.Roster) error {
	for _, hook := range slices.Concat(roster.Hooks.TaskCreated, roster.Hooks.TaskCompleted, roster.Hooks.TeammateIdle) {
		word := shell.FindFirstProgram(hook.Command)
		if hook.Args != nil {
			word = shell.Quote(strings.ReplaceAll(hook.Command, "${CLAUDE_PROJECT_DIR}", roster.Project))
		}
		if word != "" && !isProgramAvailable(ctx, roster, hook, word) {
			return errkind.Usage.Errorf("the hook `%s` runs %s, which was not found or is not executable; "+
				"correct its path, or run chmod +x on it", hook.Command, word)
		}
	}
	return ctx.Err()
}

// isProgramAvailable reports whether the shell word names a builtin or an
// executable file, in a directory that resolveHookCommand searches for any member.
func isProgramAvailable(ctx context.Context, roster *team.Roster, hook team.Hook, word string) bool {
	line := `set -- ` + word + `; case $1 in */*) test -f "$1" && test -x "$1";; *) command -v "$1";; esac`
	for _, member := range roster.Members {
		env := append(os.Environ(), "CLAUDE_PROJECT_DIR="+roster.Project)
		memberEnv, err := member.ExpandEnv(os.LookupEnv)
		logging.DebugOnError(err, "expand member environment", "member", member.Name)
		for key, value := range memberEnv {
			env = append(env, key+"="+value)
		}
		for _, directory := range listDirectoriesUpTo(member.Dir, roster.Project) {
			if hookexec.Run(ctx, hookexec.Command{Line: line, Dir: directory, Env: hook.AppendEnv(env)}).ExitCode == 0 || ctx.Err() != nil {
				return true
			}
		}
	}
	return false
}
