package claude

import (
	"strings"

	"teams/internal/agent"
	"teams/internal/logging"
	"teams/settings"
	"teams/team"
)

// isCommandGoal reports whether the initial prompt is the user's goal, and is a slash command that
// Claude Code expands to a prompt. Any other text that starts with a slash must stay literal: a
// command such as /clear, or in the TUI an unknown one, would discard the goal and start no turn.
// It reads the settings of the machine that runs Claude Code, because the command must exist there.
func isCommandGoal(config agent.RunConfig) bool {
	goal := strings.TrimSpace(config.InitialPrompt)
	if !config.IsLead || !strings.HasPrefix(goal, "/") || !config.Headless && len(goal) > maxArgumentBytes {
		return false
	}
	directory := config.Member.Dir
	loaded, err := settings.Load(team.FindProjectRoot(directory), "headless")
	if err == nil {
		err = loaded.AddCommandLinePlugins(config.Member.Args, directory)
	}
	isCommand := false
	if err == nil {
		isCommand, err = loaded.IsPromptCommand(goal, directory)
	}
	logging.WarnOnError(err, "look up the goal's slash command")
	return isCommand
}
