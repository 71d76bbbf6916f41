package pane

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"teams/internal/agent"
	"teams/team"
	"teams/team/store"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newTestStore(t *testing.T) *store.Store {
	return store.New(store.Location{Name: "api", StateDir: t.TempDir(), ClaudeDir: t.TempDir()})
}

func TestSymbolicLinkPinBecomesCopy(t *testing.T) {
	teamStore := newTestStore(t)
	t.Setenv("TMPDIR", t.TempDir())
	manager := NewManager(teamStore, team.Run{ID: rand.Text()}, nil)
	defer manager.RemoveRuntimeDirs()
	requireNoError(t, manager.PinExecutable())
	executable, err := os.Executable()
	requireNoError(t, err)
	pinned := GetExecutablePath(teamStore)
	requireNoError(t, os.Remove(pinned))
	requireNoError(t, os.Symlink(executable, pinned)) // as on another file system

	requireNoError(t, manager.CompleteExecutablePin())
	original, err := os.Stat(executable)
	requireNoError(t, err)
	copied, err := os.Lstat(pinned)
	requireNoError(t, err)
	if copied.Mode() != 0o700 || copied.Size() != original.Size() {
		t.Fatalf("the pin has mode %s and %d bytes, expected an executable of %d bytes", copied.Mode(), copied.Size(), original.Size())
	}
}

func TestAddExecutableToPathIsIdempotent(t *testing.T) {
	teamStore := newTestStore(t)
	env := AddExecutableToPath([]string{"PATH=/bin"}, teamStore)
	if actual, expected := agent.Getenv(env, "PATH"), filepath.Dir(GetExecutablePath(teamStore))+":/bin"; actual != expected {
		t.Errorf("PATH = %q, expected %q", actual, expected)
	}
	if repeated := AddExecutableToPath(env, teamStore); !slices.Equal(repeated, env) {
		t.Errorf("a second call changed the environment to %q", repeated)
	}
	if env := AddExecutableToPath(nil, teamStore); len(env) != 0 {
		t.Errorf("an unset PATH became %q", env)
	}
}
