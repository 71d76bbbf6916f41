package worktree

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"teams/internal/sanitize"
)

const (
	// MaxPackBytes bounds one transfer of a member's work from its host.
	MaxPackBytes = 512 << 20
	// maxKnownCommits bounds the commits that a repository names to shorten a transfer.
	maxKnownCommits = 64
)

// checkObjectIDs refuses any text from another host that git could read as an option or a revision.
func checkObjectIDs(objectIDs ...string) error {
	for _, objectID := range objectIDs {
		if decoded, err := hex.DecodeString(objectID); err != nil || len(decoded) != 20 && len(decoded) != 32 {
			return fmt.Errorf("%.80q is not the ID of a git object", objectID)
		}
	}
	return nil
}

// runWithStreams runs git with input as its stdin and output as its stdout.
func (g gitClient) runWithStreams(ctx context.Context, input io.Reader, output io.Writer, args ...string) error {
	var stderr strings.Builder
	command := g.buildCommand(ctx, args)
	command.Stdin = input
	command.Stdout = output
	command.Stderr = &stderr
	if err := command.Run(); err != nil {
		return fmt.Errorf("git %s: %s", args[0], sanitize.Line(cmp.Or(stderr.String(), err.Error()), maxErrorOutputBytes))
	}
	return nil
}

// HasCommit reports whether the repository has commit, and every object that commit refers to.
func (r Repo) HasCommit(ctx context.Context, commit string) bool {
	return checkObjectIDs(commit) == nil &&
		r.projectGit().run(ctx, "rev-list", "--quiet", "--objects", commit+"^{commit}", "--not", "--branches", "--") == nil
}

// ListKnownCommits returns the latest commits of the repository's branches, for WritePack in another repository.
func (r Repo) ListKnownCommits(ctx context.Context) ([]string, error) {
	output, err := r.projectGit().readOutput(ctx, "for-each-ref", "--sort=-committerdate", "--format=%(objectname)", branchRefPrefix)
	commits := slices.Compact(strings.Fields(output))
	return commits[:min(len(commits), maxKnownCommits)], err
}

// WritePack writes a pack with the objects of commit that knownCommits do not have.
func (r Repo) WritePack(ctx context.Context, commit string, knownCommits []string, pack io.Writer) error {
	knownCommits = knownCommits[:min(len(knownCommits), maxKnownCommits)]
	if err := cmp.Or(checkObjectIDs(commit), checkObjectIDs(knownCommits...)); err != nil {
		return err
	}
	git := r.projectGit()
	present, err := git.withStdin(strings.Join(knownCommits, "\n")).readOutput(ctx, "rev-list", "--no-walk", "--ignore-missing", "--stdin")
	if err != nil {
		return err
	}
	revisions := append([]string{commit, "--not"}, strings.Fields(present)...)
	return git.runWithStreams(ctx, strings.NewReader(strings.Join(revisions, "\n")+"\n"), pack,
		"pack-objects", "--quiet", "--revs", "--thin", "--delta-base-offset", "--stdout")
}

// ImportPack stores a pack from the launching machine.
func (r Repo) ImportPack(ctx context.Context, pack io.Reader) error {
	return r.projectGit().runWithStreams(ctx, pack, io.Discard, "index-pack", "--stdin", "--fix-thin")
}

// ImportUntrustedPack stores a pack from a member's host. It refuses one of more than MaxPackBytes,
// a malformed object, and a tree with a path such as .git or "..". It changes no ref.
func (r Repo) ImportUntrustedPack(ctx context.Context, pack io.Reader) error {
	return r.projectGit().runWithStreams(ctx, pack, io.Discard,
		"unpack-objects", "-q", "--strict", "--max-input-size="+strconv.Itoa(MaxPackBytes))
}

// RecordFetchedCommit puts commit on a branch of a host's repository, so that HasCommit need not verify its objects again.
func (r Repo) RecordFetchedCommit(ctx context.Context, commit string) error {
	return r.projectGit().run(ctx, "update-ref", branchRefPrefix+"teams-fetched", commit)
}

// IsOnIntegrationBranch is IsIntegrated for a commit that a host has named, which the repository may lack.
func (r Repo) IsOnIntegrationBranch(ctx context.Context, commit string) bool {
	return checkObjectIDs(commit) == nil && r.projectGit().run(ctx, "merge-base", "--is-ancestor", commit, r.integrationRef()) == nil
}
