package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestFormatTables(t *testing.T) {
	var descending series
	for value := 40; value > 0; value-- {
		descending.addValue(float64(value))
	}
	var current, baseline table
	current.addRow("send", "small", descending, "ms")
	current.addRow("send", "large", series{41, 4100, 123}, "ms")
	current.addRow("CPU", "idle", series{0}, "ms/s")
	current.addRow("skipped", "small", nil, "ms")
	baseline.addRow("CPU", "idle", series{0}, "ms/s")
	baseline.addRow("send", "small", series{41}, "ms")
	for expectedRows, tables := range map[string][]*table{
		"| send | small | 20.5 ms | 38 ms | 40 |\n" +
			"| send | large | 123 ms | 4,100 ms | 3 |\n" +
			"| CPU | idle | 0 ms/s | 0 ms/s | 1 |\n\n": {&current},
		"| send | small | 20.5 ms | 38 ms | 40 | 41 ms | 41 ms | 0.50 |\n" +
			"| send | large | 123 ms | 4,100 ms | 3 | | | |\n" +
			"| CPU | idle | 0 ms/s | 0 ms/s | 1 | 0 ms/s | 0 ms/s | n/a |\n\n": {&current, &baseline},
	} {
		if actual := formatTables(tables); !strings.HasSuffix(actual, expectedRows) {
			t.Errorf("got:\n%s\nexpected the rows:\n%s", actual, expectedRows)
		}
	}
}

func TestBuildsAlternateAfterEveryRound(t *testing.T) {
	var steps []string
	_, err := runInterleaved(t.Context(), func(bench *runner) {
		steps = append(steps, bench.binary+" set-up")
		for round := range bench.rounds(2) {
			steps = append(steps, fmt.Sprint(bench.binary, " ", round))
		}
		steps = append(steps, bench.binary+" teardown")
	}, []string{"new", "old"}, options{scale: 1})
	expected := []string{"new set-up", "old set-up", "new 0", "old 0", "new 1", "old 1", "new teardown", "old teardown"}
	if err != nil || !slices.Equal(steps, expected) {
		t.Errorf("got %q and error %v, expected %q", steps, err, expected)
	}
}

func TestFailureAbortsBothBuildsAndRunsCleanups(t *testing.T) {
	cleanupCount := 0
	_, err := runInterleaved(t.Context(), func(bench *runner) {
		bench.Cleanup(func() { cleanupCount++ })
		for range bench.rounds(2) {
			if bench.isBaseline {
				runConcurrently(bench, []string{"timeout"}, func(_ int, reason string) { bench.Fatalf("failed with %s", reason) })
			}
		}
		t.Errorf("the benchmark of %s continued after the failure", bench.binary)
	}, []string{"new", "old"}, options{scale: 1})
	if err == nil || err.Error() != "baseline: failed with timeout" || cleanupCount != 2 {
		t.Errorf("got error %v and %d cleanups, expected the baseline's error and 2", err, cleanupCount)
	}
}

func TestSelectBenchmarks(t *testing.T) {
	selected, err := selectBenchmarks(nil, options{quick: true, baselinePath: "old"})
	isOutsideCore := func(entry benchmark) bool { return !strings.HasPrefix(entry.name, "core/") }
	if err != nil || len(selected) == 0 || slices.ContainsFunc(selected, isOutsideCore) {
		t.Errorf("-quick selected %v with error %v, expected the core suite", selected, err)
	}
	for _, name := range []string{"native/job", "unknown"} {
		if _, err := selectBenchmarks([]string{name}, options{baselinePath: "old"}); err == nil {
			t.Errorf("%s with -baseline returned no error", name)
		}
	}
}
