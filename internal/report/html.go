package report

import (
	"bufio"
	"context"
	_ "embed" // for the template and the stylesheet
	"fmt"
	"html/template"
	"io"
	"strconv"
	"strings"

	"teams/internal/numfmt"
	"teams/internal/sanitize"
	"teams/internal/taskgraph"
	"teams/team"
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	stylesheet string
)

// pageData is the input of pageTemplate.
type pageData struct {
	*Report
	Stylesheet            template.CSS
	Status, Reason        string
	Totals                string
	States                []team.State
	TimeTable, TokenTable *memberTable
	Graph                 svgGraph
}

// WriteHTML streams the report as one page that runs no script and loads no resource.
func (r *Report) WriteHTML(ctx context.Context, output io.Writer) error {
	// The template is parsed here, so that other commands do not pay for it at start-up.
	page, err := template.New("page").Funcs(template.FuncMap{
		"sanitize":          sanitize.Text,
		"trimSpace":         strings.TrimSpace,
		"pluralize":         numfmt.Pluralize,
		"formatSeconds":     formatSeconds,
		"formatTaskDetails": formatTaskDetails,
		"formatPercent":     func(seconds float64) string { return strconv.FormatFloat(100*seconds/r.Seconds, 'f', 2, 64) },
		"halve":             func(seconds float64) float64 { return seconds / 2 },
		"getSpanSeconds":    func(span Span) float64 { return span.To - span.From },
		"getPhase":          func(task Task) taskgraph.Phase { return task.node.Phase },
		"loadResult":        func(task Task) (string, error) { return r.loadResult(ctx, task) },
	}).Parse(pageTemplate)
	if err != nil {
		return fmt.Errorf("cannot parse the report template: %w", err)
	}
	data := pageData{
		Report: r, Stylesheet: template.CSS(stylesheet), Totals: r.formatTotals(), States: timelineStates[:],
		TimeTable: r.buildTimeTable(), TokenTable: r.buildTokenTable(), Graph: layOutGraph(r.Tasks),
	}
	data.Status, data.Reason = r.describeOutcome()
	buffered := bufio.NewWriter(output)
	if err := page.Execute(buffered, data); err != nil {
		return err
	}
	return buffered.Flush()
}
