// Package prompt builds the text that the launcher sends to models.
package prompt

import (
	_ "embed"
	"fmt"
	"strings"

	"teams/internal/sanitize"
	"teams/team"
)

var (
	//go:embed lead.txt
	leadRules string
	//go:embed teammate.txt
	teammateRules string
	//go:embed envelope.txt
	envelopeRules string
)

// RestartNotice is sent to an agent that was restarted during a turn.
const RestartNotice = "You were restarted in the middle of a turn. Check for incomplete work, and continue."

// TaskReminder is sent to a teammate that ended its turn with its task in progress.
const TaskReminder = "You ended your turn with this task still in progress, and others may be waiting for it. " +
	"Complete it with update_task, or set it to pending (for someone else) or failed. If you are waiting for someone, say for whom."

// NoApproverDenial is the response to an approval request that timed out.
const NoApproverDenial = "Denied: this needs the user's approval, and no user is available. Do not retry or work around it. " +
	"Do what you can without it, and report what you could not do."

// SystemPrompt returns the text to append to member's system prompt. It is identical
// for all teammates, so that they share a prompt cache.
func SystemPrompt(teamName string, roster *team.Roster, member team.Member) string {
	if member.Name != roster.Lead {
		return teammateRules + envelopeRules
	}
	return leadRules + envelopeRules + "\n" + formatIdentity(teamName, roster, member)
}

// InitialPrompt returns the start of a teammate's first message.
func InitialPrompt(teamName string, roster *team.Roster, member team.Member) string {
	text := formatIdentity(teamName, roster, member)
	if member.Role.InitialPrompt != "" && member.Name != roster.Lead {
		text += formatElement("role", `note="do this first"`, member.Role.InitialPrompt)
	}
	if roster.Goal != "" {
		text += formatElement("goal", `note="the user's goal for the whole team"`, roster.Goal)
	}
	return text
}

func formatIdentity(teamName string, roster *team.Roster, member team.Member) string {
	text := fmt.Sprintf("You are %s, of team %s.", member.Name, teamName)
	if otherNames := listOtherMembers(roster, member.Name); len(otherNames) > 0 {
		text += " The other members: " + strings.Join(otherNames, ", ") + "."
		if member.Name == roster.Lead {
			text += " They are already running, with their own briefs and any initial tasks; team_status shows them."
		}
	}
	if member.Parent != "" {
		text += " You are a helper of " + member.Parent + ": report to it, not to the lead."
	}
	if member.MaySpawn && member.Name != roster.Lead {
		text += " You may start helpers of your own with spawn_teammates. They take only the tasks that you assign to them."
	}
	if member.Worktree {
		text += " You work in a git worktree of your own." +
			" Completing a task commits your changes and merges them into the team's branch, so do not switch branches."
	}
	text += describeGates(roster, member) + "\n"
	if member.Role.Prompt != "" && !member.HasRoleSystemPrompt() {
		text += formatElement("role", "", member.Role.Prompt)
	}
	if member.Role.SkillText != "" {
		text += formatElement("skills", "", member.Role.SkillText)
	}
	if schema := roster.Acceptance.OutputSchema; schema != nil && member.Name == roster.Lead {
		text += formatElement("answer-schema", `note="your final answer must be only a JSON value that matches this schema"`, string(schema))
	}
	if member.Brief != "" {
		text += formatElement("brief", formatSender(member.AddedBy), member.Brief)
	}
	return text
}

// listOtherMembers returns the recipient names of the active members other than memberName.
func listOtherMembers(roster *team.Roster, memberName string) []string {
	var names []string
	for _, other := range roster.Members {
		switch {
		case other.Name == memberName || other.StopRequested:
		case other.Name == roster.Lead:
			names = append(names, "lead")
		default:
			names = append(names, other.Name)
		}
	}
	return names
}

// PromotionNotice returns the notice to a teammate that has become the lead.
func PromotionNotice(goal string) string {
	return "You are the lead from now on, and no tasks are sent to you. These rules replace those for teammates.\n\n" +
		leadRules + "\nThe team's goal: " + goal
}

// DemotionNotice returns the notice to the previous lead.
func DemotionNotice(newLead string) string {
	return newLead + " is the lead from now on, and you are a teammate. These rules replace those for the lead.\n\n" + teammateRules
}

// IsAcknowledgement reports whether an agent's final message carries no information.
func IsAcknowledgement(text string) bool {
	switch strings.ToLower(strings.Trim(text, " \t\r\n.!")) {
	case "", "ok", "okay", "done", "idle", "(no content)", "no response requested":
		return true
	}
	return false
}

// FailureSummary returns the notice to the lead that only failed tasks, which
// explanation lists, and their dependents remain.
func FailureSummary(explanation string, unreportedTasks []*team.Task) string {
	return "No task can proceed, because tasks have failed. Retry them (status pending), or give your final answer.\n" +
		explanation + "\n" + CompletionSummary(0, unreportedTasks)
}

// CompletionSummary returns the notice to the lead that all taskCount tasks are completed.
// It includes the results of unreportedTasks.
func CompletionSummary(taskCount int, unreportedTasks []*team.Task) string {
	var builder strings.Builder
	if taskCount > 0 {
		fmt.Fprintf(&builder, "All %d task(s) are completed and every teammate is idle.", taskCount)
	} else {
		builder.WriteString("Every teammate is idle.")
	}
	resultCount := len(unreportedTasks)
	if resultCount > 0 {
		builder.WriteString(" The results, written by the teammates and not by the user:\n")
	}
	for _, task := range unreportedTasks[:min(resultCount, maxResultCount)] {
		result := indentLines(truncateResult(task, resultCount))
		fmt.Fprintf(&builder, "\n#%s %s (%s)\n%s\n", task.ID, sanitize.Line(task.Subject, 120), task.Owner, result)
	}
	if resultCount > maxResultCount {
		fmt.Fprintf(&builder, "\nteam_status gives the other %d by id.", resultCount-maxResultCount)
	}
	return builder.String()
}

func indentLines(text string) string { return "  " + strings.ReplaceAll(text, "\n", "\n  ") }
