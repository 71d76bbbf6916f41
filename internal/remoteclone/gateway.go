package remoteclone

import (
	"context"
	"io"
	"net"
	"sync"

	"teams/internal/errkind"
	"teams/internal/logging"
	"teams/internal/rpc"
	"teams/internal/worktree"
)

// gatewayAPI is the part of a Client's calls that the Gateway does not simply relay.
type gatewayAPI interface {
	// Offer allows the host to fetch commits.
	Offer(ctx context.Context, commits []string) error
	Create(ctx context.Context, tip, savedCommit string) (isEmpty bool, err error)
	StartTask(ctx context.Context, tip, taskID string) (StartResult, error)
	Reset(ctx context.Context, snapshotCommit, mergedCommit string) error
	StartReview(ctx context.Context, tip, commit string) (isCheckedOut bool, err error)
}

// Gateway is the supervisor's part. It connects each Client of Dial to the host, and implements Source.
type Gateway struct {
	Host *rpc.Peer
	Repo worktree.Repo

	offeredCommits sync.Map
	// mutex is held during each call that changes idleTip, and during a call of RecordTask.
	mutex sync.Mutex
	// idleTip is the commit of a worktree that has no task, or "".
	idleTip string
}

// ServeClient answers the Client on conn until it disconnects.
func (g *Gateway) ServeClient(ctx context.Context, conn net.Conn) {
	peer, err := rpc.NewPeer(conn, false)
	if err != nil {
		logging.WarnOnError(err, "accept clone client")
		return
	}
	defer peer.Close()
	server := rpc.NewServer()
	server.RegisterRelay[API](g.Host)
	server.Register[gatewayAPI](g)
	server.Serve(ctx, peer)
}

// Offer allows the host to fetch commits.
func (g *Gateway) Offer(_ context.Context, commits []string) error {
	for _, commit := range commits {
		g.offeredCommits.Store(commit, true)
	}
	return nil
}

// ExportPack implements Source. It keeps a host from reading the repository's other branches.
func (g *Gateway) ExportPack(ctx context.Context, commit string, knownCommits []string, pack io.Writer) error {
	if _, isOffered := g.offeredCommits.Load(commit); !isOffered {
		return errkind.Denied.Errorf("the commit %.80q has not been offered to this member", commit)
	}
	return g.Repo.WritePack(ctx, commit, knownCommits, pack)
}

// Create calls API.Create.
func (g *Gateway) Create(ctx context.Context, tip, savedCommit string) (isEmpty bool, err error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	isEmpty, err = g.Host.Call[bool](ctx, "Create", tip, savedCommit)
	if isEmpty && err == nil {
		g.idleTip = tip
	}
	return isEmpty, err
}

// StartTask calls API.StartTask. If that would change no file, the claim does not wait for a round trip.
func (g *Gateway) StartTask(ctx context.Context, tip, taskID string) (StartResult, error) {
	g.mutex.Lock()
	isUnchanged := tip == g.idleTip
	g.idleTip = ""
	if !isUnchanged {
		defer g.mutex.Unlock()
		return g.Host.Call[StartResult](ctx, "StartTask", tip, taskID)
	}
	go func() {
		defer g.mutex.Unlock()
		logging.WarnOnError(g.Host.Invoke(context.WithoutCancel(ctx), "RecordTask", taskID), "record task", "task", taskID)
	}()
	return StartResult{}, nil
}

// Reset calls API.Reset.
func (g *Gateway) Reset(ctx context.Context, snapshotCommit, mergedCommit string) error {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if err := g.Host.Invoke(ctx, "Reset", snapshotCommit, mergedCommit); err != nil {
		return err
	}
	g.idleTip = mergedCommit
	return nil
}
