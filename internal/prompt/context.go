package prompt

import (
	"fmt"
	"slices"
	"strings"

	"teams/internal/sanitize"
	"teams/team"
)

// EndTurnInstruction ends the result of a task update after which the model has nothing to do.
// An adapter that can end the turn itself does so, which saves the closing request.
const EndTurnInstruction = " End your turn."

// UnreadResultsNotice continues a turn that ended before the model read the results of its other calls.
const UnreadResultsNotice = "The results of your last calls are above. Act on them if needed; otherwise end with just: ok"

// The results of earlier tasks share maxCarriedResultBytes, newest first. Each gets at least minCarriedResultBytes.
const (
	maxCarriedResultBytes = 16 << 10
	minCarriedResultBytes = 200
)

// FormatStopHookFeedback returns the notice that a Stop hook refused the end of a turn for reason.
func FormatStopHookFeedback(reason string) string { return "Stop hook feedback:\n" + reason }

// FormatCarryOver returns the messages and results that a new context receives, or "" if there are none.
func FormatCarryOver(carryOver team.CarryOver) string {
	var builder strings.Builder
	for _, entry := range carryOver.Messages {
		attributes := fmt.Sprintf(`to=%q note="sent by you"`, sanitize.Line(entry.To, 64))
		if entry.From != "" {
			attributes = formatSender(entry.From)
		}
		builder.WriteString(formatElement("message", attributes, entry.Text))
	}
	if carryOver.OlderTaskCount > 0 {
		fmt.Fprintf(&builder, "team_status has the results of your %d older tasks.\n", carryOver.OlderTaskCount)
	}
	builder.WriteString(formatOwnResults(carryOver.Tasks))
	if builder.Len() == 0 {
		return ""
	}
	const note = `note="from your previous context, and already handled; the user's instructions still apply"`
	return formatRawElement("history", note, builder.String())
}

func formatOwnResults(tasks []*team.Task) string {
	elements := make([]string, len(tasks))
	remainingBytes := maxCarriedResultBytes
	for index, task := range slices.Backward(tasks) {
		result := task.Metadata.Result
		if maxBytes := max(remainingBytes, minCarriedResultBytes); len(result) > maxBytes {
			result = team.Truncate(result, maxBytes) + " team_status with this id returns all."
		}
		remainingBytes -= len(result)
		elements[index] = formatElement("result", fmt.Sprintf("task=%q", task.ID), sanitize.Line(task.Subject, 120)+"\n"+result)
	}
	return strings.Join(elements, "")
}

// FormatForkNotice tells a fork that it is not the lead, whose conversation it has.
func FormatForkNotice(member team.Member) string {
	text := "Any conversation before this message is a copy of the lead's. Use what it has read, and do not read that again. " +
		"You are not the lead, which continues by itself: do not repeat or resume its calls. The rules for teammates apply to you."
	if member.Worktree {
		text += " The paths above are the lead's, and you must not change those files. Use the same relative paths in " + member.Dir + "."
	}
	if member.Agent != team.Claude { // its system prompt is the lead's
		text += "\n\n" + teammateRules
	}
	return FormatNotice(text)
}
