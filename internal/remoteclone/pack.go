package remoteclone

import (
	"context"
	"errors"
	"fmt"
	"io"

	"teams/internal/hookexec"
	"teams/internal/logging"
	"teams/internal/rpc"
	"teams/internal/worktree"
	"teams/team"
)

func truncateOutput(text string) string { return team.Truncate(text, hookexec.MaxOutput) }

// fetchCommit copies commit from the repository of peer to repo, unless repo has it.
func fetchCommit(
	ctx context.Context, peer *rpc.Peer, repo worktree.Repo, commit string, knownCommits []string, importPack importFunc,
) error {
	if repo.HasCommit(ctx, commit) {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	reader, writer := io.Pipe()
	downloadResult := make(chan error, 1)
	go func() {
		err := peer.Download(ctx, writer, "ExportPack", commit, knownCommits)
		logging.DebugOnError(writer.CloseWithError(err), "close pack pipe")
		downloadResult <- err
	}()
	importErr := importPack(ctx, reader)
	logging.DebugOnError(reader.Close(), "close pack pipe")
	if downloadErr := <-downloadResult; importErr != nil {
		return fmt.Errorf("fetch the commit %.12q: %w", commit, errors.Join(importErr, downloadErr))
	}
	if !repo.HasCommit(ctx, commit) {
		return fmt.Errorf("fetch the commit %.12q: the pack is incomplete", commit)
	}
	return nil
}

type importFunc func(ctx context.Context, pack io.Reader) error
