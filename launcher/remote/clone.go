package remote

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"time"

	"teams/internal/logging"
)

// savesPerLease gives an interval of 30 s between fetches of unfinished work, with the default lease.
const savesPerLease = 4

// serveClone gives the team's other processes access to the member's worktree, until stop is called.
func (s *proxySession) serveClone(ctx context.Context) (stop func(), err error) {
	socketPath := s.getCloneSocketPath()
	if err := os.RemoveAll(socketPath); err != nil {
		return nil, err
	}
	listener, err := listenAndServe(socketPath, func(conn net.Conn) { s.gateway.ServeClient(ctx, conn) })
	if err != nil {
		return nil, err
	}
	return func() { logging.WarnOnError(listener.Close(), "close clone socket") }, nil
}

func (c Config) getCloneSocketPath() string {
	return filepath.Join(c.SharedDir, "clone-"+formatKey(c.Member.Name))
}

// getCloneSocketLink returns the link to that socket. It exists from before the host is started until it has been removed.
func (c Config) getCloneSocketLink() string { return c.Service.Store().CloneSocketLink(c.Member.Name) }

// saveAtIntervals fetches the member's unfinished work until ctx is cancelled. It reports the first of a series of failures.
func (s *proxySession) saveAtIntervals(ctx context.Context) {
	hasFailed := false
	for {
		select {
		case <-time.After(s.link.lease / savesPerLease):
		case <-ctx.Done():
			return
		}
		err := s.clone.SaveWork(ctx)
		if err != nil && !hasFailed && ctx.Err() == nil && s.link.conn.Err() == nil {
			s.reportWarning(ctx, "has work that could not be fetched: "+err.Error())
		}
		hasFailed = err != nil
	}
}

// saveFinalWork fetches the work of a member that has stopped.
func (s *proxySession) saveFinalWork(ctx context.Context) {
	saveCtx, cancel := context.WithTimeout(ctx, saveTimeout)
	defer cancel()
	if err := s.link.explainError(s.clone.SaveWork(saveCtx)); err != nil {
		s.reportWarning(ctx, "may have recent work that was not fetched: "+err.Error())
		return
	}
	if !s.host.IsEphemeral() {
		logging.WarnOnError(s.clone.RemoveIfClean(saveCtx), "remove remote worktree")
	}
}
