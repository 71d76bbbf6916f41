package prompt

import (
	"cmp"
	"fmt"
	"strings"

	"teams/internal/sanitize"
	"teams/team"
)

// MaxStatusTasks is the maximum number of tasks to pass to FormatStatus.
const MaxStatusTasks = 100

// FormatStatus describes the team to an agent.
func FormatStatus(view *team.View, tasks []*team.Task) string {
	var builder strings.Builder
	for _, member := range view.Members {
		name := member.Name
		if name == view.Lead {
			name += " (lead)"
		}
		fmt.Fprintln(&builder, strings.TrimSpace(fmt.Sprintf("%s: %s %s", name, member.State, sanitize.Line(member.Detail, 200))))
	}
	fmt.Fprintf(&builder, "Tasks: %d completed, %d in progress, %d pending, %d failed\n",
		view.Tasks.Completed, view.Tasks.InProgress, view.Tasks.Pending, view.Tasks.Failed)
	for _, task := range tasks {
		builder.WriteString(formatTaskLine(task))
		if task.Metadata.Result != "" {
			builder.WriteString(" => " + sanitize.Line(task.Metadata.Result, 200))
		}
		builder.WriteString("\n")
	}
	if omittedCount := view.Tasks.Total - len(tasks); omittedCount > 0 {
		fmt.Fprintf(&builder, "%d more are not shown.\n", omittedCount)
	}
	return EscapeTags(builder.String())
}

func formatTaskLine(task *team.Task) string {
	line := fmt.Sprintf("#%s %s [%s, %s", task.ID, sanitize.Line(task.Subject, 120), task.GetDisplayStatus(), cmp.Or(task.Owner, "no owner"))
	if task.Status == team.Pending && len(task.BlockedBy) > 0 {
		line += ", after " + sanitize.Line(strings.Join(task.BlockedBy, " "), 80)
	}
	return line + "]"
}

// FormatTask describes one task in full.
func FormatTask(assignment *team.Assignment) string {
	task := assignment.Task
	text := EscapeTags(strings.TrimSpace(formatTaskLine(task)+"\n"+task.Description)) + "\n"
	if task.Metadata.Result != "" {
		text += formatElement("result", formatSender(cmp.Or(task.Owner, "unknown")), task.Metadata.Result)
	}
	if task.IsFailed() {
		text += formatElement("failure", formatSender(task.Metadata.Failure.By), task.Metadata.Failure.Reason)
	}
	return text + formatTaskContext(&team.Assignment{Task: task, Prerequisites: assignment.Prerequisites}) // Note is not stored
}

// FormatUpdateResult reports the result of a task update to member, with its next task if it has one.
func FormatUpdateResult(result team.UpdateResult, member string) string {
	text := fmt.Sprintf("Task #%s is %s.", result.Task.ID, result.Task.GetDisplayStatus())
	switch {
	case result.Assignment != nil && result.Assignment.Task.ID != result.Task.ID:
		return text + " Your next task:\n" + FormatAssignment(result.Assignment)
	case result.Assignment != nil:
		return FormatAssignment(result.Assignment)
	case (result.Task.Status == team.Completed || result.Task.IsFailed()) && result.Task.Owner == member:
		return text + " No task is available now; you are notified when one is."
	case result.Task.Status == team.Pending && result.Task.Owner != "" && !result.Task.IsFailed():
		return text + " It is assigned to " + result.Task.Owner + "."
	}
	return text
}
