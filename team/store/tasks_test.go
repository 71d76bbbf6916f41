package store_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"teams/internal/teamtest"
	"teams/team"
	"teams/team/store"
)

func getTaskPath(teamStore *store.Store, taskID string) string {
	return filepath.Join(teamStore.Location().ClaudeDir, "tasks", teamStore.Name, taskID+".json")
}

func claimNext(t *testing.T, teamStore *store.Store, actor string) (taskID string) {
	t.Helper()
	roster, err := teamStore.ReadRoster()
	teamtest.RequireNoError(t, err)
	teamtest.RequireNoError(t, teamStore.Tasks().Update(t.Context(), func(list *team.TaskList) error {
		assignment, err := list.Claim(roster, actor, "")
		if err == nil {
			taskID = assignment.Task.ID
		}
		return err
	}))
	return taskID
}

func TestTaskFilesOverrideTheIndex(t *testing.T) {
	teamStore := createTeam(t, team.TaskSpec{Subject: "One"}, team.TaskSpec{Subject: "Two"}).Store
	// An editor saves in place, which does not change the directory's modification time.
	teamtest.WriteOldFile(t, getTaskPath(teamStore, "1"),
		"\ufeff{\r\n"+`"id":"1","subject":"One","status":"pending","owner":"bob","activeForm":"Doing","metadata":{"n":12345678901234567890}}`)
	teamtest.RequireEqual(t, claimNext(t, teamStore, "ann"), "2")
	teamtest.RequireEqual(t, claimNext(t, teamStore, "bob"), "1")
	data, err := os.ReadFile(getTaskPath(teamStore, "1"))
	teamtest.RequireNoError(t, err)
	for _, expected := range []string{`"activeForm":"Doing"`, `"n":12345678901234567890`, `"in_progress"`} {
		teamtest.RequireContains(t, string(data), expected)
	}

	teamtest.WriteOldFile(t, getTaskPath(teamStore, "7"), `{"id":"7","subject":"External","status":"pending"}`)
	_, err = teamStore.Tasks().List(t.Context())
	teamtest.RequireNoError(t, err)
	teamtest.RequireNoError(t, teamStore.Tasks().Update(t.Context(), func(list *team.TaskList) error {
		teamtest.RequireEqual(t, list.ReserveIDs(1), 8)
		return nil
	}))
}

func TestCorruptTaskFilesAreQuarantinedAndRestored(t *testing.T) {
	teamStore := createTeam(t, team.TaskSpec{Subject: "One"}, team.TaskSpec{Subject: "Two", After: []string{"1"}}).Store
	teamtest.WriteOldFile(t, getTaskPath(teamStore, "1"), `{"id":"1","status":"unknown"}`)
	teamtest.RequireNoError(t, os.Mkdir(getTaskPath(teamStore, "9"), 0o700))
	teamtest.RequireNoError(t, syscall.Mkfifo(getTaskPath(teamStore, "10"), 0o600))
	var actual []string
	for task, err := range teamStore.Tasks().Iterate(t.Context()) {
		teamtest.RequireNoError(t, err)
		actual = append(actual, fmt.Sprint(task.Subject, task.Blocks))
	}
	teamtest.RequireEqual(t, strings.Join(actual, " "), "One[2] Two[]")
	teamtest.RequireContains(t, listTexts(t, teamStore, team.User), "9.json was damaged (it is not a regular file)")
}
