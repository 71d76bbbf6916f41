package prompt

import "strings"

// ListToolNames returns the names of the team's tools.
func ListToolNames() []string {
	return []string{"send_message", "create_tasks", "update_task", "team_status", "spawn_teammates", "stop_teammate", "report_goal"}
}

// FormatDeferredToolsNotice tells an adopted lead how to load its tools, whose names start with
// toolPrefix. Claude Code does not list them in the request that starts the team.
func FormatDeferredToolsNotice(toolPrefix string) string {
	query := "select:" + toolPrefix + strings.Join(ListToolNames(), ","+toolPrefix)
	return "If the team's tools are not loaded, first call ToolSearch with the query " + query + "\n"
}
