package cli

import (
	"fmt"

	"teams/internal/acceptance"
	"teams/internal/numfmt"
	"teams/internal/sanitize"
	"teams/internal/shell"
	"teams/launcher"
)

// describeRunSummary returns the lines that list failed tasks, denied calls and tokens.
func describeRunSummary(summary launcher.RunSummary) []string {
	var lines []string
	for _, task := range summary.FailedTasks {
		lines = append(lines, fmt.Sprintf("Failed task #%s (%s): %s", task.ID, sanitize.Line(task.Subject, 80), sanitize.Line(task.Reason, 300)))
	}
	for _, call := range summary.DeniedCalls {
		lines = append(lines, "Denied call by "+acceptance.DescribeCall(call))
		for _, rule := range call.Rules {
			lines = append(lines, "  to allow it: --allow "+shell.Quote(rule))
		}
	}
	tokens := summary.Tokens
	line := fmt.Sprintf("Tokens: %s input, %s output, %s cache reads, %s cache writes", numfmt.FormatInt(tokens.Input),
		numfmt.FormatInt(tokens.Output), numfmt.FormatInt(tokens.CacheRead), numfmt.FormatInt(tokens.CacheWrite))
	if tokens.CostUSD > 0 {
		line += ", " + numfmt.FormatUSD(tokens.CostUSD)
	}
	return append(lines, line)
}
