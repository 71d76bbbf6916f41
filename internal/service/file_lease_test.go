package service_test

import (
	"os"
	"testing"

	"teams/internal/errkind"
	"teams/internal/service"
	"teams/internal/teamtest"
	"teams/team"
)

func newEditingFixture(t *testing.T, state team.State) (f *fixture, path string) {
	f = newFixture(t)
	f.startMembers(state, ann)
	f.addTasks(team.TaskSpec{Subject: "Edit"})
	f.claim(ann, "1")
	path = f.roster.Project + "/shared.txt"
	teamtest.RequireNoError(t, f.AcquireFileLease(t.Context(), ann, path))
	return f, path
}

func TestFileLeaseHoldsAcrossTeams(t *testing.T) {
	f, path := newEditingFixture(t, team.Working)
	other, err := service.CreateTeam(t.Context(), user, &team.Spec{Name: "other", Roster: *f.roster})
	teamtest.RequireNoError(t, err)
	t.Cleanup(other.Lease.Release)
	teamtest.RequireError(t, other.Service.AcquireFileLease(t.Context(), ann, path), errkind.Denied, "held by ann of another team")
	teamtest.RequireNoError(t, getError(f.complete(ann, "1")))
	teamtest.RequireNoError(t, other.Service.AcquireFileLease(t.Context(), ann, path))
}

func TestDenialReleasesOnlyUnusedFileLeases(t *testing.T) {
	f, editedPath := newEditingFixture(t, team.Working)
	ctx := t.Context()
	teamtest.RequireNoError(t, os.WriteFile(editedPath, []byte("edited"), 0o600))
	deniedPath := f.roster.Project + "/denied.txt"
	teamtest.RequireNoError(t, f.AcquireFileLease(ctx, ann, deniedPath))
	teamtest.RequireNoError(t, f.RecordDenial(ctx, ann, "edit denied.txt"))
	teamtest.RequireNoError(t, f.AcquireFileLease(ctx, bob, deniedPath))
	teamtest.RequireError(t, f.AcquireFileLease(ctx, bob, editedPath), errkind.Denied, "held by ann")
}

func TestIdleMemberHoldsOnlyUsedFileLeases(t *testing.T) {
	f, path := newEditingFixture(t, team.Idle)
	teamtest.RequireNoError(t, f.AcquireFileLease(t.Context(), bob, path))
	teamtest.RequireNoError(t, os.WriteFile(path, []byte("edited"), 0o600))
	teamtest.RequireError(t, f.AcquireFileLease(t.Context(), bob, path), errkind.Denied, "held by ann")
}
