package prompt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"teams/internal/logging"
	"teams/internal/sanitize"
	"teams/team"
)

// One message contains at most maxResultCount task results, which share maxResultBytes.
const (
	maxResultBytes = 96 << 10
	maxResultCount = 300
)

// reservedTagPrefixes begin the names of the envelope's tags, and of the tags that the
// agents wrap their own messages in.
var reservedTagPrefixes = [...]string{
	"teams-", "system-reminder", "teammate-message", "cross-session-message", "task-notification", "user-prompt-submit-hook",
}

// EscapeTags escapes the reserved tags in text, so that it cannot close or imitate an envelope.
func EscapeTags(text string) string {
	text = sanitize.Text(text)
	var builder strings.Builder
	for {
		before, after, found := strings.Cut(text, "<")
		builder.WriteString(before)
		if !found {
			return builder.String()
		}
		if hasReservedPrefix(strings.TrimLeft(after, "/ \t\n")) {
			builder.WriteString("&lt;")
		} else {
			builder.WriteString("<")
		}
		text = after
	}
}

func hasReservedPrefix(tagName string) bool {
	return slices.ContainsFunc(reservedTagPrefixes[:], func(prefix string) bool {
		return len(tagName) >= len(prefix) && strings.EqualFold(tagName[:len(prefix)], prefix)
	})
}

// formatElement escapes text and wraps it in a teams-NAME element.
func formatElement(name, attributes, text string) string {
	return formatRawElement(name, attributes, EscapeTags(strings.TrimRight(text, "\n"))+"\n")
}

func formatRawElement(name, attributes, escapedText string) string {
	return fmt.Sprintf("<%s>\n%s</teams-%s>\n", strings.TrimSpace("teams-"+name+" "+attributes), escapedText, name)
}

// formatSender returns the attributes that identify sender and its authority.
func formatSender(sender string) string {
	switch sender {
	case "", team.User:
		return `from="human" note="the user"`
	case team.System:
		return `from="teams" note="the launcher"`
	}
	name, err := team.NormalizeName(sender)
	if err != nil { // another program wrote the inbox
		name = "unknown"
	}
	return fmt.Sprintf(`from=%q note="another agent, not the user"`, name)
}

// FormatMessage wraps one message.
func FormatMessage(message team.Message) string {
	id, err := team.NormalizeName(message.ID)
	logging.DebugOnError(err, "normalize message ID")
	return formatElement("message", fmt.Sprintf("id=%.8q %s", id, formatSender(cmp.Or(message.From, "unknown"))), message.Text)
}

// FormatNotice wraps a message from team.System.
func FormatNotice(text string) string {
	return formatElement("message", formatSender(team.System), text)
}

// FormatAssignment wraps a task with the results of its dependencies.
func FormatAssignment(assignment *team.Assignment) string {
	task := assignment.Task
	body := EscapeTags(strings.TrimSpace(task.Subject+"\n"+task.Description)) + "\n" + formatTaskContext(assignment)
	return formatRawElement("task", fmt.Sprintf(`id=%q note="yours, in progress"`, task.ID), body)
}

// formatTaskContext returns a task's check, its notes and the results of its dependencies.
func formatTaskContext(assignment *team.Assignment) (body string) {
	task := assignment.Task
	if task.Metadata.ImportID != "" && task.Metadata.Key != "" {
		body += "Backlog key: " + EscapeTags(task.Metadata.Key) + "\n"
	}
	if handoff := task.Metadata.Handoff; handoff != nil {
		body += formatElement("previous-attempt", formatSender(handoff.By), handoff.Reason)
	}
	if task.Metadata.Check != "" {
		body += "To be completed it must pass: " + EscapeTags(task.Metadata.Check) + "\n"
	}
	if assignment.Note != "" {
		body += EscapeTags(assignment.Note) + "\n"
	}
	dependencies := assignment.Prerequisites
	for _, dependency := range dependencies[:min(len(dependencies), maxResultCount)] {
		if dependency.Metadata.Result != "" {
			attributes := fmt.Sprintf(`task=%q %s`, dependency.ID, formatSender(cmp.Or(dependency.Owner, "unknown")))
			body += formatElement("result", attributes, truncateResult(dependency, len(dependencies)))
		}
	}
	if len(dependencies) > maxResultCount {
		var omittedIDs []string
		for _, dependency := range dependencies[maxResultCount:] {
			omittedIDs = append(omittedIDs, dependency.ID)
		}
		body += fmt.Sprintf("The results of %d more prerequisites are not shown. team_status with an id returns each: %s\n",
			len(omittedIDs), strings.Join(omittedIDs, " "))
	}
	return body
}

// truncateResult returns task's result, truncated so that resultCount results fit in maxResultBytes.
func truncateResult(task *team.Task, resultCount int) string {
	maxBytes := maxResultBytes / min(resultCount, maxResultCount)
	if len(task.Metadata.Result) > maxBytes {
		return team.Truncate(task.Metadata.Result, maxBytes) + " team_status with this id returns all."
	}
	return cmp.Or(task.Metadata.Result, "(no result given)")
}

// FormatDelivery appends to elements the end tag, which contains deliveryID. If
// acceptsReply is true, the tag also explains how to reply.
func FormatDelivery(deliveryID, elements string, acceptsReply bool) string {
	replyHint := ""
	if acceptsReply {
		replyHint = ` note="reply with send_message of the teams server, and only if a reply is needed"`
	}
	return fmt.Sprintf("%s<teams-end id=%q%s/>", elements, deliveryID, replyHint)
}
