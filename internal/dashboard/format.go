package dashboard

// This file formats the parts of a team.View that the status text and the dashboard share.

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"teams/backends"
	"teams/internal/numfmt"
	"teams/internal/sanitize"
	"teams/team"
)

func renderHeadline(view *team.View) string {
	liveness := "running since " + formatTimestamp(view.StartedAt)
	switch {
	case !view.Live:
		liveness = styleBold.render("ended")
	case view.Outcome != nil:
		liveness = styleBold.render("ending")
	case view.IsPaused:
		liveness = styleAlert.render("paused; continue with `teams resume`")
	}
	return joinFields(styleBold.render(view.Name), sanitizeLine(string(view.Mode)), liveness)
}

// describeShutdown returns unsanitized lines that say why the team ended and how to resume it.
// It returns nil for a running team.
func describeShutdown(view *team.View) []string {
	switch {
	case view.Live && view.Outcome == nil:
		return nil
	case view.Live:
		return []string{"The team is ending: " + view.Outcome.Reason}
	}
	reason := "its processes have exited"
	if view.Outcome != nil {
		reason = view.Outcome.Reason
	}
	return []string{"The team has ended: " + reason, "Run `teams resume --team " + view.Name + "` to restart it"}
}

// formatTimestamp formats an absolute time, because an age would need a ticker to stay correct.
func formatTimestamp(timestamp time.Time) string {
	local := timestamp.Local()
	switch {
	case timestamp.IsZero():
		return ""
	case local.Format(time.DateOnly) == time.Now().Format(time.DateOnly):
		return local.Format(time.TimeOnly)
	}
	return local.Format("Jan 2 15:04")
}

func renderState(state team.State) string {
	switch state {
	case team.Working:
		return styleSuccess.render(string(state))
	case team.Waiting, team.Retrying, team.Paused:
		return styleAlert.render(string(state))
	case team.Failed:
		return styleError.render(string(state))
	default:
		return styleFaint.renderUntrusted(string(state))
	}
}

// memberTableOptions selects what the member table shows in addition to name, state and task.
type memberTableOptions struct {
	showPane       bool
	showLastActive bool
	showActivity   bool
	showDetail     bool // before the task, in the same column
	splitTokens    bool // a column for each kind of token, instead of their sum
}

// renderMemberTable returns a line for each member. A width of 0 disables truncation and rounding.
func renderMemberTable(view *team.View, options memberTableOptions, width int) (header string, lines []string) {
	formatCount := selectCountFormat(width)
	columns := []column{
		{header: "MEMBER", minWidth: 10}, {header: "HOST", minWidth: 12},
		{header: "STATE"}, {header: "TASK", minWidth: 6}, {header: "ACTIVITY", minWidth: 12},
		{header: "MODEL", minWidth: 6}, {header: "PANE", minWidth: 6},
		{header: "IN", alignRight: true}, {header: "OUT", alignRight: true},
		{header: "CACHE-R", alignRight: true}, {header: "CACHE-W", alignRight: true},
		{header: "TOKENS", alignRight: true}, {header: "COST", alignRight: true}, {header: "ACTIVE"},
	}
	var rows [][]string
	for _, member := range view.Members {
		name := member.Name
		if name == view.Lead && name != team.DefaultLeadName {
			name += styleFaint.render(" (lead)")
		}
		task := sanitizeLine(member.Label().Task)
		if options.showDetail {
			task = joinFields(sanitizeLine(describeState(member)), task)
		}
		usage := member.Tokens
		showSplit := usage.Total() > 0 && options.splitTokens
		showSum := usage.Total() > 0 && !options.splitTokens
		rows = append(rows, []string{
			name, sanitizeLine(member.Host),
			renderState(member.State), task, includeIf(options.showActivity, formatActivity(member.Activity, width/3)),
			sanitizeLine(member.Model), includeIf(options.showPane, formatPaneID(member.Pane)),
			includeIf(showSplit, formatCount(usage.Input)), includeIf(showSplit, formatCount(usage.Output)),
			includeIf(showSplit, formatCount(usage.CacheRead)), includeIf(showSplit, formatCount(usage.CacheWrite)),
			includeIf(showSum, formatCount(usage.Total())), numfmt.FormatUSD(usage.CostUSD),
			includeIf(options.showLastActive, formatTimestamp(member.LastActiveAt)),
		})
	}
	return renderTable(columns, rows, width)
}

// selectCountFormat returns the format of a count in a table. A width of 0 disables rounding.
func selectCountFormat(width int) func(int64) string {
	if width == 0 {
		return func(count int64) string { return strconv.FormatInt(count, 10) }
	}
	return numfmt.FormatCompact
}

func includeIf(condition bool, text string) string {
	if !condition {
		return ""
	}
	return text
}

func formatPaneID(pane backends.PaneID) string { return sanitize.Line(string(pane), 100) }

// hasPane reports whether member is running in a pane.
func hasPane(view *team.View, member team.MemberView) bool {
	return view.Live && view.Mode != backends.Headless && member.Pane != "" && member.State.IsRunning()
}

func formatTaskCounts(counts team.TaskCounts) string {
	if counts.Total == 0 {
		return "none yet"
	}
	text := fmt.Sprintf("%d of %d completed", counts.Completed, counts.Total)
	if counts.InProgress > 0 {
		text += fmt.Sprintf(", %d in progress", counts.InProgress)
	}
	if counts.Failed > 0 {
		text += fmt.Sprintf(", %d failed", counts.Failed)
	}
	if counts.Pending > 0 {
		text += fmt.Sprintf(", %d pending", counts.Pending)
	}
	return text
}

func formatTaskIDs(taskIDs []string) string {
	if len(taskIDs) == 0 {
		return ""
	}
	return "#" + strings.Join(taskIDs, " #")
}

// renderProgressBar returns a bar and a trailing space. The bar is full only if every task is completed.
func renderProgressBar(counts team.TaskCounts, width int) string {
	if counts.Total == 0 {
		return ""
	}
	filled := counts.Completed * width / counts.Total
	return styleSuccess.render(strings.Repeat("█", filled)) + styleFaint.render(strings.Repeat("░", width-filled)) + " "
}

func formatUsage(usage team.Usage) string {
	return fmt.Sprintf("%s input, %s output, %s cache reads, %s cache writes",
		numfmt.FormatInt(usage.Input), numfmt.FormatInt(usage.Output), numfmt.FormatInt(usage.CacheRead), numfmt.FormatInt(usage.CacheWrite))
}

// formatTokenBudget returns the number of tokens used, and the limit if there is one.
func formatTokenBudget(view *team.View, formatCount func(int64) string) string {
	used := view.Tokens.Total()
	switch {
	case view.MaxTokens > 0:
		return fmt.Sprintf("%s of %s tokens (%d%%)", formatCount(used), formatCount(view.MaxTokens), used*100/view.MaxTokens)
	case used > 0:
		return formatCount(used) + " tokens"
	}
	return ""
}

// summarizeApproval returns who makes request and for what.
func summarizeApproval(request team.ApprovalRequest) string {
	switch {
	case request.Kind == team.PlanApproval:
		return request.Member + " asks you to approve its plan"
	case request.Kind == team.ReviewApproval:
		return request.Member + " asks you to review its work"
	case request.Kind == team.UserQuestion:
		return request.Member + " asks"
	case request.Tool == "":
		return request.Member + " asks for permission"
	}
	return request.Member + " asks to use " + sanitize.Line(request.Tool, 200)
}

func renderApprovalTitle(request team.ApprovalRequest) string {
	return styleAlert.render("Question " + request.ID + ": " + summarizeApproval(request))
}

// formatApprovalText returns request.Text, followed by each prompt that it does not already contain.
func formatApprovalText(request team.ApprovalRequest) string {
	isMissing := func(part string) bool { return !strings.Contains(request.Text, part) }
	text := request.Text
	for _, prompt := range request.Prompts {
		if isMissing(prompt.Text) || slices.ContainsFunc(prompt.Options, isMissing) {
			text += "\n" + strings.Join(append([]string{prompt.Text}, prompt.Options...), "\n- ")
		}
	}
	return text
}
