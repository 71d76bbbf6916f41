package worktree

import (
	"bytes"
	"strings"
	"testing"
)

func newCloneRepo(t *testing.T) Repo {
	t.Helper()
	repo := Repo{Project: t.TempDir(), BranchPrefix: "teams/test"}
	if err := repo.InitClone(t.Context(), CloneConfig{ObjectFormat: "sha1"}); err != nil {
		t.Fatal(err)
	}
	return repo
}

// exportCommit returns a commit with one file of fileName, and its pack.
func exportCommit(t *testing.T, fileName string) (commit string, pack []byte) {
	t.Helper()
	repo := newCloneRepo(t)
	runGit := func(stdin string, args ...string) string {
		output, err := repo.projectGit().withStdin(stdin).readOutput(t.Context(), args...)
		if err != nil {
			t.Fatal(err)
		}
		return output
	}
	blob := runGit("content", "hash-object", "-w", "--stdin")
	commit = runGit("Message", "commit-tree", runGit("100644 blob "+blob+"\t"+fileName+"\n", "mktree"))
	var buffer bytes.Buffer
	if err := repo.WritePack(t.Context(), commit, []string{strings.Repeat("1", 40)}, &buffer); err != nil {
		t.Fatal(err)
	}
	return commit, buffer.Bytes()
}

func TestUntrustedPackIsVerified(t *testing.T) {
	for _, test := range []struct {
		fileName     string
		missingBytes int
		isAccepted   bool
	}{{"file", 0, true}, {"file", 30, false}, {".git", 0, false}, {"..", 0, false}} {
		commit, pack := exportCommit(t, test.fileName)
		repo := newCloneRepo(t)
		err := repo.ImportUntrustedPack(t.Context(), bytes.NewReader(pack[:len(pack)-test.missingBytes]))
		if hasCommit := repo.HasCommit(t.Context(), commit); (err == nil) != test.isAccepted || hasCommit != test.isAccepted {
			t.Errorf("%+v: the import returned %v, and HasCommit %v", test, err, hasCommit)
		}
	}
}

func TestRevisionsFromAHostMustBeObjectIDs(t *testing.T) {
	repo := newCloneRepo(t)
	for _, revision := range []string{"", "HEAD", "--all", strings.Repeat("1", 40) + "\nmain"} {
		if err := repo.WritePack(t.Context(), revision, nil, new(bytes.Buffer)); err == nil || repo.HasCommit(t.Context(), revision) {
			t.Errorf("the revision %q was accepted", revision)
		}
	}
}
