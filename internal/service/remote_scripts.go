package service

import (
	"os"
	"path/filepath"
	"strings"

	"teams/internal/agent"
	"teams/internal/hookexec"
	"teams/internal/logging"
	"teams/internal/remoteclone"
	"teams/internal/shell"
	"teams/team"
)

// findLocalScript returns the script on this machine that hook starts, or nil if its program is no such script.
// directory is the member's, from which a relative path starts. A remote member's host may not have that file.
func findLocalScript(project, directory string, hook hookexec.Command) *remoteclone.Script {
	word := hook.Line
	if hook.Args == nil {
		word = shell.FindFirstProgram(hook.Line)
	}
	env := append([]string{"HOME=" + os.Getenv("HOME"), "CLAUDE_PROJECT_DIR=" + project}, hook.Env...)
	path := os.Expand(strings.NewReplacer(`"`, "", "'", "").Replace(word), func(name string) string { return agent.Getenv(env, name) })
	if pathInHome, isInHome := strings.CutPrefix(path, "~/"); isInHome {
		path = filepath.Join(os.Getenv("HOME"), pathInHome)
	}
	if !strings.Contains(path, "/") {
		return nil
	}
	candidates := []string{path}
	if !filepath.IsAbs(path) {
		candidates = []string{filepath.Join(directory, path), filepath.Join(project, path)}
	}
	for _, candidate := range candidates {
		info, err := os.Stat(candidate)
		if err != nil || !info.Mode().IsRegular() || info.Size() > team.MaxTextBytes {
			continue
		}
		content, err := os.ReadFile(candidate)
		logging.WarnOnError(err, "read hook script")
		if strings.HasPrefix(string(content), "#!") {
			return &remoteclone.Script{Word: word, Content: content}
		}
	}
	return nil
}
