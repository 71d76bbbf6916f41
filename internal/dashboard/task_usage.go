package dashboard

import (
	"fmt"
	"slices"

	"teams/internal/numfmt"
	"teams/team"
)

// renderTaskUsage returns a table of the tokens of the latest tasks.
func renderTaskUsage(view *team.View, width int) []string {
	if len(view.TaskUsage) == 0 {
		return nil
	}
	columns := []column{
		{header: "TASK", minWidth: 10}, {header: "IN", alignRight: true}, {header: "OUT", alignRight: true},
		{header: "CACHE-R", alignRight: true}, {header: "CACHE-W", alignRight: true}, {header: "CACHE HITS", alignRight: true},
	}
	formatCount := selectCountFormat(width)
	omittedCount := max(0, len(view.TaskUsage)-team.MaxTaskUsageSubjects)
	var rows [][]string
	for _, task := range view.TaskUsage[omittedCount:] {
		usage := task.Tokens
		rows = append(rows, []string{
			sanitizeLine("#" + task.ID + " " + task.Subject), formatCount(usage.Input), formatCount(usage.Output),
			formatCount(usage.CacheRead), formatCount(usage.CacheWrite), numfmt.FormatPercent(task.CacheHitRate),
		})
	}
	header, lines := renderTable(columns, rows, width)
	if omittedCount > 0 {
		lines = append(lines, fmt.Sprintf("`teams report` also lists %s.", numfmt.Pluralize(omittedCount, "earlier task")))
	}
	return slices.Insert(lines, 0, header)
}

// renderCostTotals returns the cache hit rate and the cost budget, as lines of renderTotals.
func renderCostTotals(view *team.View) (lines []string) {
	if view.Tokens.Total() > 0 {
		lines = append(lines, "Cache:  "+numfmt.FormatPercent(view.Tokens.GetCacheHitRate())+" hit rate")
	}
	if view.Tokens.CostUSD > 0 {
		lines = append(lines, "Cost:   "+numfmt.FormatUSD(view.Tokens.CostUSD)+", from the agents that report it")
	}
	if view.MaxCostUSD > 0 {
		lines = append(lines, fmt.Sprintf("Budget: %s of %s (%s)", numfmt.FormatExactUSD(view.Tokens.CostUSD),
			numfmt.FormatExactUSD(view.MaxCostUSD), numfmt.FormatPercent(view.Tokens.CostUSD/view.MaxCostUSD)))
	}
	return lines
}
