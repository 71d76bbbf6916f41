package report

// This file formats the parts of a Report that Markdown and HTML share.

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"teams/internal/numfmt"
	"teams/team"
)

// describeOutcome returns the team's status, and why it ended. reason is untrusted text.
func (r *Report) describeOutcome() (status, reason string) {
	switch {
	case r.Live && r.Outcome == nil:
		return "Still running", ""
	case r.Outcome == nil:
		return "Terminated", "its processes have exited"
	case r.Outcome.Code != 0:
		return "Failed", r.Outcome.Reason
	}
	return "Ended", r.Outcome.Reason
}

// formatTotals returns the counts and the duration on one line.
func (r *Report) formatTotals() string {
	var fields []string
	if r.Counts.Total > 0 {
		fields = append(fields, numfmt.FormatInt(int64(r.Counts.Completed))+" of "+numfmt.Pluralize(r.Counts.Total, "task")+" completed")
	}
	duration := "ran for " + formatSeconds(r.Seconds)
	if len(r.Runs) > 1 {
		duration += " in " + numfmt.Pluralize(len(r.Runs), "run")
	}
	fields = append(fields, numfmt.Pluralize(len(r.Members), "member"), duration, numfmt.Pluralize(r.MessageCount, "message"))
	if r.ApprovalCount > 0 {
		fields = append(fields, numfmt.Pluralize(r.ApprovalCount, "question")+" to the user")
	}
	if total := r.Tokens.Total(); total > 0 {
		fields = append(fields, numfmt.FormatCompact(total)+" tokens", formatCacheHitRate(r.CacheHitRate))
	}
	return strings.Join(fields, " · ")
}

func formatCacheHitRate(rate float64) string { return numfmt.FormatPercent(rate) + " cache hit rate" }

func formatSeconds(seconds float64) string {
	return numfmt.FormatDuration(time.Duration(seconds * float64(time.Second)))
}

// String returns the start time and the duration of the run.
func (r Run) String() string {
	return r.StartedAt.UTC().Format("2006-01-02 15:04:05 MST") + ", for " + formatSeconds(r.Seconds)
}

// formatTaskDetails returns the owner, the status or duration, the prerequisites and the commit of task.
func formatTaskDetails(task Task) string {
	var fields []string
	if task.Owner != "" {
		fields = append(fields, task.Owner)
	}
	switch {
	case task.Status == team.InProgress:
		fields = append(fields, "in progress")
	case task.Failure != nil:
		fields = append(fields, "failed: "+task.Failure.Reason)
	case task.Status == team.Pending:
		fields = append(fields, string(task.node.Phase))
	case task.Seconds > 0:
		fields = append(fields, formatSeconds(task.Seconds))
	}
	if total := task.Tokens.Total(); total > 0 {
		fields = append(fields, numfmt.FormatInt(total)+" tokens", formatCacheHitRate(task.CacheHitRate))
	}
	if len(task.After) > 0 {
		fields = append(fields, "after #"+strings.Join(task.After, " #"))
	}
	if task.Commit != "" {
		fields = append(fields, fmt.Sprintf("commit %.10s", task.Commit))
	}
	return strings.Join(fields, ", ")
}

// memberTable has a row for each member. Only the names are untrusted text.
type memberTable struct {
	Headers []string // of the cells, excluding the name column
	Rows    []memberRow
}

type memberRow struct {
	Name  string
	Cells []string
}

const totalRowName = "Total" // member names have no capital letters

func (r *Report) buildTimeTable() *memberTable {
	table := &memberTable{Headers: []string{"Agent", "Working", "Idle", "Waiting for the user", "Tasks", "Messages"}}
	for _, member := range r.Members {
		table.Rows = append(table.Rows, memberRow{member.Name, []string{
			string(member.Agent),
			formatSeconds(member.Seconds[team.Working]), formatSeconds(member.Seconds[team.Idle]), formatSeconds(member.Seconds[team.Waiting]),
			numfmt.FormatInt(int64(member.Completed)), numfmt.FormatInt(int64(member.MessageCount)),
		}})
	}
	return table
}

// buildTokenTable returns nil if no tokens were counted. The table has a cost column only if a cost was reported.
func (r *Report) buildTokenTable() *memberTable {
	if r.Tokens == (team.Usage{}) {
		return nil
	}
	table := &memberTable{Headers: []string{"Input", "Output", "Cache reads", "Cache writes", "Cache hit rate"}}
	hasCost := r.Tokens.CostUSD != 0
	if hasCost {
		table.Headers = append(table.Headers, "Reported cost")
	}
	for _, member := range append(slices.Clip(r.Members), Member{Name: totalRowName, Tokens: r.Tokens}) {
		usage := member.Tokens
		cells := []string{
			numfmt.FormatInt(usage.Input), numfmt.FormatInt(usage.Output), numfmt.FormatInt(usage.CacheRead), numfmt.FormatInt(usage.CacheWrite),
			numfmt.FormatPercent(usage.GetCacheHitRate()),
		}
		if hasCost {
			cells = append(cells, numfmt.FormatUSD(usage.CostUSD))
		}
		table.Rows = append(table.Rows, memberRow{member.Name, cells})
	}
	return table
}
