package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/term"

	"teams/backends"
	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/service"
	"teams/team"
	"teams/team/store"
)

// approvalRelay shows other members' approval requests in caller's session while caller is the lead.
type approvalRelay struct {
	service *service.Service
	caller  identity.Caller
}

// runIfInteractive runs the relay until ctx is done, provided that it is the user who
// answers session's dialogs. That requires Claude Code on a terminal, whose dialog layout
// is known and which answers no dialog itself. An agent that runs `teams mcp` in its shell
// would be the client, but the server that its member started with holds the dialog lease.
func (r *approvalRelay) runIfInteractive(ctx context.Context, session *mcp.ServerSession) {
	if !r.isInteractiveClaude() {
		return
	}
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		logging.DebugOnError(err, "open controlling terminal")
		return
	}
	defer terminal.Close()
	lease := r.service.Store().Leases().TryAcquireDialogs(r.caller.Name)
	if lease == nil {
		return
	}
	defer lease.Release()
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)
	getPaneSize := func() paneSize {
		columns, rows, err := term.GetSize(int(terminal.Fd()))
		logging.DebugOnError(err, "read terminal size")
		return paneSize{columns: columns, rows: rows}
	}
	err = r.waitForAgentStart(ctx)
	if err == nil {
		err = r.relayRequests(ctx, &dialogPresenter{session: session, getPaneSize: getPaneSize, resized: resized, agentStartedAt: time.Now()})
	}
	if ctx.Err() == nil {
		r.reportWarning(ctx, "%s cannot show approval requests; use `teams status`: %v", r.caller.Name, err)
	}
}

func (r *approvalRelay) isInteractiveClaude() bool {
	roster, err := r.service.Store().ReadRoster()
	if err != nil {
		logging.WarnOnError(err, "read roster")
		return false
	}
	member := roster.FindMember(r.caller.Name)
	return roster.Run.Mode != backends.Headless && member != nil && member.Agent == team.Claude && !member.IsRemote()
}

// waitForAgentStart blocks while the caller's state is team.Starting.
func (r *approvalRelay) waitForAgentStart(ctx context.Context) error {
	subscription, err := r.service.Store().Subscribe(store.TopicStatus)
	if err != nil {
		return err
	}
	defer subscription.Close()
	for r.service.Store().Statuses().Read(r.caller.Name).State == team.Starting {
		select {
		case <-subscription.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// relayRequests shows one request at a time until ctx is done. A dismissed request stays
// open, and is shown again after the next new one.
func (r *approvalRelay) relayRequests(ctx context.Context, presenter *dialogPresenter) error {
	subscription, err := r.service.Store().Subscribe(store.TopicApprovals, store.TopicRoster)
	if err != nil {
		return err
	}
	defer subscription.Close()
	newestID := 0
	newestIDAtDismissal := map[string]int{} // by request ID
	for ctx.Err() == nil {
		requests := r.listRequests(ctx)
		for _, request := range requests {
			numericID, err := strconv.Atoi(request.ID)
			logging.DebugOnError(err, "parse approval request ID")
			newestID = max(newestID, numericID)
		}
		slices.SortStableFunc(requests, func(first, second team.ApprovalRequest) int {
			return newestIDAtDismissal[first.ID] - newestIDAtDismissal[second.ID]
		})
		if len(requests) > 0 && newestIDAtDismissal[requests[0].ID] < newestID {
			dismissed := r.showRequest(ctx, presenter, requests[0], subscription)
			if dismissed {
				newestIDAtDismissal[requests[0].ID] = newestID
			}
			continue
		}
		select {
		case <-subscription.C:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// listRequests returns the requests to show, which is none unless the caller is the lead.
// It omits the lead's own, for which Claude Code shows its own dialog.
func (r *approvalRelay) listRequests(ctx context.Context) []team.ApprovalRequest {
	roster, err := r.service.Store().ReadRoster()
	logging.DebugOnError(err, "read roster")
	if err != nil || roster.Lead != r.caller.Name {
		return nil
	}
	isOwn := func(request team.ApprovalRequest) bool { return request.Member == r.caller.Name }
	return slices.DeleteFunc(r.service.ListApprovals(ctx, r.caller), isOwn)
}

// showRequest shows request until it is answered, in the dialog or elsewhere. It reports
// whether the dialog ended with the request still open.
func (r *approvalRelay) showRequest(
	ctx context.Context, presenter *dialogPresenter, request team.ApprovalRequest, subscription *store.Subscription,
) (dismissed bool) {
	dialogCtx, closeDialog := context.WithCancel(ctx)
	defer closeDialog()
	result := make(chan error, 1)
	go func() {
		response, err := presenter.askApproval(dialogCtx, request)
		if err == nil {
			// The response comes from the dialog, which the model cannot see or answer. This is
			// the only operation that the server performs as the user. It takes ctx because
			// recording the response notifies subscription, which cancels dialogCtx.
			_, err = r.service.AnswerApproval(ctx, identity.User(), request.ID, response)
		}
		result <- err
	}()
	for {
		select {
		case err := <-result:
			if err == nil || dialogCtx.Err() != nil {
				logging.DebugOnError(err, "relay approval request", "request", request.ID)
				return false
			}
			isExpected := errors.Is(err, errDismissed) || errors.Is(err, errDeclined) || errors.Is(err, mcp.ErrConnectionClosed)
			if !isExpected && errkind.KindOf(err) != errkind.NotFound {
				r.reportWarning(ctx, "approval request %s got no response from the session of %s: %v", request.ID, r.caller.Name, err)
			}
			return true
		case <-subscription.C:
			if !slices.ContainsFunc(r.listRequests(ctx), func(open team.ApprovalRequest) bool { return open.ID == request.ID }) {
				closeDialog()
			}
		}
	}
}

func (r *approvalRelay) reportWarning(ctx context.Context, format string, args ...any) {
	r.service.ReportWarning(ctx, identity.System(), fmt.Sprintf(format, args...))
}
