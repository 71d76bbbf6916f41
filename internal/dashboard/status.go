package dashboard

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"teams/backends"
	"teams/internal/numfmt"
	"teams/internal/sanitize"
	"teams/team"
)

// WriteStatus writes the text of `teams status`. width is the terminal's, or 0 for a pipe,
// which disables truncation and rounding. Approval requests are never truncated.
func WriteStatus(output io.Writer, view *team.View, color bool, width int) error {
	header, memberLines := renderMemberTable(view, memberTableOptions{showPane: true, splitTokens: true}, width)
	paragraphs := [][]string{
		renderStatusHeader(view, width), slices.Insert(memberLines, 0, header), renderActivities(view, width),
		renderMemberDetails(view, width), renderTaskUsage(view, width), renderTotals(view, width),
		renderQueue(view, width),
	}
	for _, request := range view.Approvals {
		answerFlags := strings.Repeat(" --answer TEXT", len(request.Prompts))
		paragraphs = append(paragraphs, slices.Concat(
			[]string{renderApprovalTitle(request)},
			renderQuotedBlock(formatApprovalText(request), width),
			[]string{fmt.Sprintf("Answer with `teams approve %s%s` or `teams deny %[1]s`.", request.ID, answerFlags)},
			renderAlwaysAllowHint(request, width),
		))
	}
	if view.UnreadCount > 0 {
		reminder := "You have " + numfmt.Pluralize(view.UnreadCount, "unread message") + "; see `teams inbox`."
		paragraphs = append(paragraphs, []string{styleBold.render(reminder)})
	}

	var blocks []string
	for _, lines := range paragraphs {
		if len(lines) > 0 {
			blocks = append(blocks, strings.Join(lines, "\n")+"\n")
		}
	}
	text := strings.Join(blocks, "\n")
	if !color {
		text = ansi.Strip(text)
	}
	_, err := io.WriteString(output, text)
	return err
}

func renderStatusHeader(view *team.View, width int) []string {
	lines := []string{renderHeadline(view)}
	lines = append(lines, renderBranch(view)...)
	if view.Goal != "" {
		goal := "Goal: " + sanitize.Line(view.Goal, 4*team.MaxTextBytes)
		if width > 0 {
			goal = truncateLine(goal, width)
		}
		lines = append(lines, goal)
	}
	for _, text := range describeShutdown(view) {
		lines = append(lines, sanitize.Line(text, team.MaxTextBytes))
	}
	return lines
}

// renderMemberDetails returns why each waiting or failed member is in that state, and where its pane is.
func renderMemberDetails(view *team.View, width int) []string {
	var lines []string
	for _, member := range view.Members {
		if member.Detail == "" {
			continue
		}
		title := member.Name + ": " + renderState(member.State)
		switch {
		case !hasPane(view, member):
		case view.Mode == backends.InProcess:
			title += "; look at its pane with `teams attach " + member.Name + "`"
		default:
			title += "; look at pane " + formatPaneID(member.Pane)
		}
		lines = append(lines, title)
		lines = append(lines, renderQuotedBlock(describeState(member), width)...)
	}
	return append(lines, renderSwitches(view)...)
}

func renderTotals(view *team.View, width int) []string {
	lines := []string{"Tasks:  " + includeIf(width > 0, renderProgressBar(view.Tasks, 16)) + formatTaskCounts(view.Tasks)}
	if view.Tokens.Total() > 0 {
		lines = append(lines, "Tokens: "+formatUsage(view.Tokens))
	}
	lines = append(lines, renderCostTotals(view)...)
	if view.MaxTokens > 0 {
		lines = append(lines, "Budget: "+formatTokenBudget(view, numfmt.FormatInt))
	}
	return lines
}

// renderAlwaysAllowHint returns the rules that --always would add for request, if there are any.
func renderAlwaysAllowHint(request team.ApprovalRequest, width int) []string {
	if len(request.Rules) == 0 {
		return nil
	}
	hint := fmt.Sprintf("Always allow for this team, with `teams approve %s --always`:", request.ID)
	return append([]string{hint}, renderQuotedBlock(strings.Join(request.Rules, "\n"), width)...)
}
