package service_test

import (
	"testing"

	"teams/internal/identity"
	"teams/team"
)

func TestGetLastTaskEndCountsOnlyOwnTasks(t *testing.T) {
	f := newFixture(t)
	f.addTasks(team.TaskSpec{Subject: "first"})
	f.claim(ann, "1")
	assertHasEnded := func(caller identity.Caller, expected bool) {
		t.Helper()
		if endedAt, err := f.GetLastTaskEnd(t.Context(), caller); err != nil || endedAt.IsZero() == expected {
			t.Fatalf("GetLastTaskEnd(%s) = %v, %v; expected an end: %v", caller.Name, endedAt, err, expected)
		}
	}
	assertHasEnded(ann, false)
	if _, err := f.complete(ann, "1"); err != nil {
		t.Fatal(err)
	}
	assertHasEnded(ann, true)
	assertHasEnded(bob, false)
}
