package report

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"teams/internal/sanitize"
	"teams/team"
)

// timelineColumns is the width of the text timeline.
const timelineColumns = 60

// WriteMarkdown streams the report in a form suitable for a pull request. Text from users and
// agents appears only in code spans and fenced blocks, and never in a table: backslash escapes
// do not stop a code host from turning it into mentions, references and links.
func (r *Report) WriteMarkdown(ctx context.Context, output io.Writer) error {
	buffered := bufio.NewWriter(output) // Flush returns the first write error
	writeSection := func(title, body string) {
		if body != "" {
			fmt.Fprintf(buffered, "\n## %s\n\n%s", title, body)
		}
	}
	status, reason := r.describeOutcome()
	fmt.Fprintf(buffered, "# Team %s\n\n**%s**", formatCodeSpan(r.Name), status)
	if reason != "" {
		fmt.Fprintf(buffered, ": %s", formatCodeSpan(reason))
	}
	fmt.Fprintf(buffered, "\n\n%s\n", r.formatTotals())
	writeSection("Goal", formatCodeBlock(r.Goal))
	writeSection("The lead's final message", formatCodeBlock(r.LeadFinalMessage))
	writeSection("Timeline", formatCodeBlock(r.formatTextTimeline())+r.formatRunList()+"\n"+formatMarkdownTable(r.buildTimeTable()))
	writeSection("Agent and model switches", formatCodeBlock(r.FormatSwitches()))
	writeSection("Tasks", formatCodeBlock(r.formatTaskTree()))
	if err := r.writeMarkdownResults(ctx, buffered); err != nil {
		return err
	}
	writeSection("Tokens", formatMarkdownTable(r.buildTokenTable()))
	return buffered.Flush()
}

// writeMarkdownResults writes nothing if no task has a result.
func (r *Report) writeMarkdownResults(ctx context.Context, output io.Writer) error {
	sectionHeading := "\n## Results\n"
	for _, task := range r.Tasks {
		result, err := r.loadResult(ctx, task)
		if err != nil {
			return err
		}
		block := formatCodeBlock(result)
		if block == "" {
			continue
		}
		if _, err := fmt.Fprintf(output, "%s\n### Task %s: %s\n\n%s", sectionHeading, task.ID, formatCodeSpan(task.Subject), block); err != nil {
			return err
		}
		sectionHeading = ""
	}
	return nil
}

func (r *Report) formatTaskTree() string {
	var tree strings.Builder
	for _, task := range r.Tasks {
		fmt.Fprintf(&tree, "%s%s #%s %s", task.node.TreePrefix, task.node.Phase.Symbol(), task.ID, sanitizeLine(task.Subject))
		if details := formatTaskDetails(task); details != "" {
			fmt.Fprintf(&tree, " (%s)", sanitizeLine(details))
		}
		tree.WriteByte('\n')
	}
	return tree.String()
}

// sanitizeLine has a limit that no valid text reaches, even with every byte escaped.
func sanitizeLine(text string) string { return sanitize.Line(text, 4*team.MaxTextBytes) }

// makeDelimiter returns at least minLength backticks, and more than the longest run of them in text.
func makeDelimiter(text string, minLength int) string {
	length := minLength
	for backticks := range strings.FieldsFuncSeq(text, func(character rune) bool { return character != '`' }) {
		length = max(length, len(backticks)+1)
	}
	return strings.Repeat("`", length)
}

func formatCodeSpan(text string) string {
	text = sanitizeLine(text)
	if text == "" || strings.Contains(text, "`") {
		text = " " + text + " "
	}
	delimiter := makeDelimiter(text, 1)
	return delimiter + text + delimiter
}

// formatCodeBlock returns text as a fenced code block, or "" if it is blank.
func formatCodeBlock(text string) string {
	if strings.TrimSpace(text) == "" {
		return ""
	}
	fence := makeDelimiter(text, 3)
	return fence + "text\n" + strings.TrimRight(sanitize.Text(text), "\n") + "\n" + fence + "\n"
}

func formatMarkdownTable(table *memberTable) string {
	if table == nil {
		return ""
	}
	var text strings.Builder
	fmt.Fprintf(&text, "| Member | %s |\n|---|%s\n", strings.Join(table.Headers, " | "), strings.Repeat("--:|", len(table.Headers)))
	for _, row := range table.Rows {
		name := row.Name
		if name != totalRowName {
			name = formatCodeSpan(name)
		}
		fmt.Fprintf(&text, "| %s | %s |\n", name, strings.Join(row.Cells, " | "))
	}
	return text.String()
}

func (r *Report) formatRunList() string {
	var list strings.Builder
	for index, run := range r.Runs {
		fmt.Fprintf(&list, "\n%d. %s", index+1, run)
		if run.Reason != "" {
			list.WriteString(": " + formatCodeSpan(run.Reason))
		}
	}
	return list.String() + "\n"
}

// timelineSymbols is indexed like timelineStates.
var timelineSymbols = [len(timelineStates)]string{"█", "░", "?", "·", "x", "~"}

// formatTextTimeline returns an axis, a row of symbols for each member, and a legend.
func (r *Report) formatTextTimeline() string {
	if r.Seconds == 0 {
		return ""
	}
	columnSeconds := r.Seconds / timelineColumns
	nameWidth := 0
	for _, member := range r.Members {
		nameWidth = max(nameWidth, ansi.StringWidth(member.Name))
	}
	var timeline strings.Builder
	writeRow := func(name, text string) {
		padding := strings.Repeat(" ", nameWidth-ansi.StringWidth(name)+2)
		timeline.WriteString(strings.TrimRight(name+padding+text, " ") + "\n")
	}
	writeRow("", fmt.Sprintf("0%*s", timelineColumns-1, formatSeconds(r.Seconds)))
	for _, member := range r.Members {
		writeRow(member.Name, formatSpans(member.Timeline, columnSeconds))
	}
	var legend []string
	for index, state := range timelineStates {
		legend = append(legend, timelineSymbols[index]+" "+string(state))
	}
	if len(r.Runs) > 1 {
		markers := slices.Repeat([]string{" "}, timelineColumns)
		for _, run := range r.Runs[1:] {
			markers[min(int(run.From/columnSeconds), timelineColumns-1)] = "^"
		}
		writeRow("", strings.Join(markers, ""))
		legend = append(legend, "^ resumed")
	}
	return timeline.String() + "\n" + strings.Join(legend, "   ")
}

// formatSpans returns the symbol of the longest state in each column, or a space if none covers a tenth of it.
func formatSpans(spans []Span, columnSeconds float64) string {
	var row strings.Builder
	for column := range timelineColumns {
		start := float64(column) * columnSeconds
		end := float64(column+1) * columnSeconds
		var seconds [len(timelineStates)]float64
		for _, span := range spans {
			seconds[slices.Index(timelineStates[:], span.State)] += max(min(span.To, end)-max(span.From, start), 0)
		}
		if longest := slices.Max(seconds[:]); longest > columnSeconds/10 {
			row.WriteString(timelineSymbols[slices.Index(seconds[:], longest)])
		} else {
			row.WriteByte(' ')
		}
	}
	return row.String()
}
