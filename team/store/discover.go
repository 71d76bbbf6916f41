package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"teams/internal/errkind"
	"teams/internal/logging"
	"teams/internal/pathutil"
	"teams/team"
)

// newFromEnv returns the store for name in the directories that the environment selects.
func newFromEnv(name string) (*Store, error) {
	stateDir, err := team.GetStateDir()
	if err != nil {
		return nil, err
	}
	claudeDir, err := team.GetClaudeDir()
	return New(Location{Name: name, StateDir: stateDir, ClaudeDir: claudeDir}), err
}

// Open returns the store of an existing team, live or ended.
func Open(name string) (*Store, error) {
	name, err := team.NormalizeName(name)
	if err != nil {
		return nil, err
	}
	store, err := newFromEnv(name)
	if err != nil {
		return nil, err
	}
	if !store.exists() {
		return nil, errkind.NotFound.Errorf("there is no team %q; `teams ls --all` lists them", name)
	}
	return store.withStoredClaudeDir(), nil
}

// ListAll returns every team, sorted by name.
func ListAll() ([]*Store, error) { return listStores("") }

// ListOpen returns the teams for which IsOpen is true, sorted by name.
func ListOpen() ([]*Store, error) { return listStores(openMarkerDir) }

func listStores(subdirectory string) ([]*Store, error) {
	base, err := newFromEnv("")
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(filepath.Join(base.stateDir, subdirectory))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var stores []*Store
	for _, entry := range entries {
		if store := base.withName(entry.Name()); store.exists() {
			stores = append(stores, store.withStoredClaudeDir())
		}
	}
	return stores, nil
}

// FilterByProject returns those of stores whose project or worktrees contain directory.
func FilterByProject(stores []*Store, directory string) []*Store {
	project := team.FindProjectRoot(directory)
	isCheckout := pathutil.Exists(filepath.Join(project, ".git"))
	return slices.DeleteFunc(stores, func(store *Store) bool {
		roster, err := store.ReadRoster()
		if err != nil {
			logging.WarnOnError(err, "read roster", "team", store.Name)
			return true
		}
		matches := roster.Project == project || pathutil.IsWithin(store.Dir(), directory) ||
			!isCheckout && pathutil.IsWithin(roster.Project, directory)
		return !matches
	})
}

// FindLive returns the only live team of the project that contains directory.
func FindLive(ctx context.Context, directory string) (*Store, error) {
	stores, err := ListOpen()
	if err != nil {
		return nil, err
	}
	stores = slices.DeleteFunc(FilterByProject(stores, directory), func(store *Store) bool { return !store.IsLive(ctx) })
	switch len(stores) {
	case 0:
		return nil, errkind.NotFound.Errorf(
			"no team is running in this project; start one with `teams up`, or name one with --team (see `teams ls --all`)")
	case 1:
		return stores[0], nil
	}
	var names []string
	for _, store := range stores {
		names = append(names, store.Name)
	}
	return nil, errkind.Usage.Errorf("several teams are running in this project: %s; choose one with --team", strings.Join(names, ", "))
}
