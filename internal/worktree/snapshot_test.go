package worktree

import "testing"

func TestIntegrationRecoversFromKilledGit(t *testing.T) {
	f := newFixture(t)
	f.addWorktrees("a")
	f.runScript("a", `touch code; cd "$(git rev-parse --git-dir)"; touch teams-busy index.lock ../../refs/heads/teams/api-k3f9/member/a.lock`)
	f.runScript("", "touch ../teams-busy .git/refs/heads/teams/api-k3f9/integration.lock")
	f.RequireNoError(f.integrateMember("a"))
	f.assertOutput("", "git diff --name-only HEAD teams/api-k3f9/integration", "code")
}

func TestSnapshotHasFilesOutsideSparseCheckout(t *testing.T) {
	f := newFixture(t)
	f.runScript("", "mkdir in out; touch in/file out/file; git add .; git commit -qm Two; git sparse-checkout set in")
	f.addWorktrees("a")
	f.runAndIntegrate("a", "mkdir new; touch new/file")
	f.assertOutput("", "git diff --name-status HEAD teams/api-k3f9/integration", "A\tnew/file")
	checkout, err := f.repo.PrepareCheckout(t.Context(), 0, f.runScript("a", "git rev-parse HEAD"), Setup{})
	f.RequireNoError(err)
	f.MustRun("ls", checkout.Dir()+"/out/file", checkout.Dir()+"/new/file")
}
