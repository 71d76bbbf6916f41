package cli

import "testing"

func TestTeamStateShowsFailedMembers(t *testing.T) {
	for expected, summary := range map[string]teamSummary{
		"resumable":          {},
		"running":            {Live: true, runningCount: 2},
		"running (1 failed)": {Live: true, runningCount: 1, FailedCount: 1},
		"failed":             {Live: true, FailedCount: 2},
	} {
		if actual := summary.formatState(); actual != expected {
			t.Errorf("the state of %+v is %q, expected %q", summary, actual, expected)
		}
	}
}
