package team

import (
	"testing"
	"time"
)

func TestTaskAttribution(t *testing.T) {
	getTime := func(second int64) time.Time { return time.Unix(second, 0) }
	attribution := TaskAttribution{Member: "ann"}
	for _, event := range []Event{
		{At: getTime(10), Task: &Task{ID: "1", Owner: "ann", Status: InProgress}},
		{At: getTime(11), Task: &Task{ID: "9", Owner: "bob", Status: InProgress}},
		{At: getTime(20), Task: &Task{ID: "1", Owner: "ann", Status: Completed}},
		{At: getTime(21), Task: &Task{ID: "2", Owner: "ann", Status: InProgress}},
		{At: getTime(30), Task: &Task{ID: "2", Status: Pending}},
	} {
		attribution.Apply(event)
	}
	for _, test := range []struct {
		name                       string
		requestedAt, turnStartedAt int64
		expected                   string
	}{
		{"before any claim", 5, 1, ""},
		{"reported after the next claim", 19, 10, "1"},
		{"second task of a turn", 25, 10, "2"},
		{"closing request", 31, 10, "2"},
		{"later turn with no task", 41, 40, ""},
	} {
		if actual := attribution.FindTaskID(getTime(test.requestedAt), getTime(test.turnStartedAt)); actual != test.expected {
			t.Errorf("%s: task %q, expected %q", test.name, actual, test.expected)
		}
	}
}

func TestCacheHitRate(t *testing.T) {
	if rate := (Usage{Input: 10, Output: 500, CacheRead: 75, CacheWrite: 15}).GetCacheHitRate(); rate != 0.75 {
		t.Errorf("rate %v, expected 0.75", rate)
	}
	if rate := (Usage{Output: 1}).GetCacheHitRate(); rate != 0 {
		t.Errorf("rate %v with no input, expected 0", rate)
	}
}
