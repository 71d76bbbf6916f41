package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"teams/internal/numfmt"
)

// series holds the samples of one measurement.
type series []float64

func (s *series) addValue(value float64) { *s = append(*s, value) }

// addDuration adds duration in milliseconds.
func (s *series) addDuration(duration time.Duration) { s.addValue(duration.Seconds() * 1000) }

func (s series) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// percentile95 uses the nearest-rank method, so for fewer than 20 samples it is the maximum.
func (s series) percentile95() float64 {
	return slices.Sorted(slices.Values(s))[int(math.Ceil(0.95*float64(len(s))))-1]
}

func formatQuantity(value float64, unit string) string {
	text := numfmt.FormatInt(int64(math.Round(value)))
	if math.Abs(value) < 100 {
		text = strconv.FormatFloat(math.Round(value*10)/10, 'f', -1, 64)
	}
	return strings.TrimSpace(text + " " + unit)
}

// row is identified within its table by measurement and variant.
type row struct {
	measurement, variant string
	samples              series
	unit                 string
}

func (r row) formatStatistics() string {
	return formatQuantity(r.samples.median(), r.unit) + " | " + formatQuantity(r.samples.percentile95(), r.unit)
}

// table is the result of one benchmark for one build.
type table struct {
	notes []string
	rows  []row
}

// addNote adds a paragraph above the rows.
func (t *table) addNote(format string, args ...any) {
	t.notes = append(t.notes, fmt.Sprintf(format, args...)+"\n\n")
}

// addRow adds a row, unless samples is empty.
func (t *table) addRow(measurement, variant string, samples series, unit string) {
	if len(samples) > 0 {
		t.rows = append(t.rows, row{measurement, variant, samples, unit})
	}
}

// formatTables returns Markdown for tables[0], the current build's. If there is a second table,
// the baseline's, each row also has its statistics and the ratio of the medians.
func formatTables(tables []*table) string {
	current := tables[0]
	var text strings.Builder
	text.WriteString(strings.Join(current.notes, ""))
	if len(current.rows) == 0 {
		return text.String()
	}
	header := "| Measurement | Variant | Median | p95 | Samples |"
	alignment := "|---|---|--:|--:|--:|"
	hasBaseline := len(tables) > 1
	if hasBaseline {
		header += " Baseline median | Baseline p95 | Ratio |"
		alignment += "--:|--:|--:|"
	}
	fmt.Fprintf(&text, "%s\n%s\n", header, alignment)
	for _, entry := range current.rows {
		fmt.Fprintf(&text, "| %s | %s | %s | %d |", entry.measurement, entry.variant, entry.formatStatistics(), len(entry.samples))
		if hasBaseline {
			text.WriteString(formatBaselineCells(entry, tables[1]))
		}
		text.WriteString("\n")
	}
	return text.String() + "\n"
}

func formatBaselineCells(current row, baseline *table) string {
	index := slices.IndexFunc(baseline.rows, func(candidate row) bool {
		return candidate.measurement == current.measurement && candidate.variant == current.variant
	})
	if index < 0 {
		return " | | |"
	}
	baselineRow := baseline.rows[index]
	ratio := "n/a"
	if baselineMedian := baselineRow.samples.median(); baselineMedian > 0 {
		ratio = fmt.Sprintf("%.2f", current.samples.median()/baselineMedian)
	}
	return fmt.Sprintf(" %s | %s |", baselineRow.formatStatistics(), ratio)
}
