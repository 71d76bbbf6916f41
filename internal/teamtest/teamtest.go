// Package teamtest has the fixtures and assertions that the tests of team, its store and the service share.
package teamtest

import (
	"flag"
	"os"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"teams/internal/errkind"
	"teams/team"
)

// TeamName is the name of the team in NewSpec.
const TeamName = "api"

// NewRoster returns a roster with a lead and a Claude Code teammate for each of names.
func NewRoster(t testing.TB, names ...string) *team.Roster {
	t.Helper()
	roster := &team.Roster{Project: t.TempDir(), Lead: team.DefaultLeadName, SpawnLimit: team.DefaultSpawnLimit}
	roster.Template = team.Member{Agent: team.Claude, Dir: roster.Project}
	for _, name := range append([]string{team.DefaultLeadName}, names...) {
		RequireNoError(t, roster.AddMember(team.Member{Name: name, Agent: team.Claude}))
	}
	return roster
}

// NewSpec returns the spec of a team with NewRoster's members, and gives the test private state directories.
func NewSpec(t testing.TB, names ...string) *team.Spec {
	t.Helper()
	home := t.TempDir()
	t.Setenv(team.StateDirVar, home+"/state")
	t.Setenv("CLAUDE_CONFIG_DIR", home+"/claude")
	return &team.Spec{Name: TeamName, Roster: *NewRoster(t, names...)}
}

// RequireNoError ends the test if err is not nil.
func RequireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// RequireError ends the test unless err has the expected kind and contains substring.
func RequireError(t testing.TB, err error, expectedKind errkind.Kind, substring string) {
	t.Helper()
	if errkind.KindOf(err) != expectedKind || !strings.Contains(err.Error(), substring) {
		t.Fatalf("got error %v of kind %d, expected kind %d and %q", err, errkind.KindOf(err), expectedKind, substring)
	}
}

// RequireEqual ends the test unless actual equals expected.
func RequireEqual[T comparable](t testing.TB, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Fatalf("got %+v, expected %+v", actual, expected)
	}
}

// RequireContains ends the test unless text contains substring.
func RequireContains(t testing.TB, text, substring string) {
	t.Helper()
	if !strings.Contains(text, substring) {
		t.Fatalf("got %q, expected it to contain %q", text, substring)
	}
}

// WaitUntil polls condition, and ends the test if it is still false after 30 seconds.
func WaitUntil(t testing.TB, description string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", description)
		}
	}
}

// WriteOldFile writes a file with a modification time in the past, so that the
// store does not wait for a write in progress.
func WriteOldFile(t testing.TB, path, content string) {
	t.Helper()
	RequireNoError(t, os.WriteFile(path, []byte(content), 0o600))
	RequireNoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Minute)))
}

// CheckProperty runs property with a fixed seed and few cases, unless flags select others.
func CheckProperty(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "25"} {
		if option := flag.Lookup(name); option.Value.String() == option.DefValue {
			RequireNoError(t, option.Value.Set(value))
		}
	}
	rapid.Check(t, property)
}
