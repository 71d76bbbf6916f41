package service

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"teams/internal/identity"
	"teams/internal/logging"
	"teams/team"
	"teams/team/store"
)

// RequestApproval submits request for the caller, and blocks until the user
// answers or ctx ends. The request is closed when it returns.
func (s *Service) RequestApproval(
	ctx context.Context, caller identity.Caller, request team.ApprovalRequest,
) (team.ApprovalResponse, error) {
	subscription, err := s.store.Subscribe(store.TopicApprovals)
	if err != nil {
		return team.ApprovalResponse{}, err
	}
	defer subscription.Close()
	if s.isAllowedByRules(ctx, request) { // a rule was added after the adapter had checked the call
		return team.ApprovalResponse{Allow: true}, nil
	}
	request.Member = caller.Name
	request.Response = nil
	// Even a request that times out at once is recorded.
	request, err = s.store.Approvals().Add(context.WithoutCancel(ctx), request)
	if err != nil {
		return team.ApprovalResponse{}, err
	}
	s.store.Journal().Append(team.Event{Kind: team.ApprovalRequested, By: caller.Name, Member: caller.Name, Approval: &request})
	for ctx.Err() == nil && s.store.Approvals().Read(request.ID).Response == nil {
		select {
		case <-subscription.C:
		case <-ctx.Done():
		}
	}
	response, err := s.closeApproval(context.WithoutCancel(ctx), request.ID)
	if response != nil && !response.Allow || errors.Is(ctx.Err(), context.DeadlineExceeded) {
		s.store.RunState().ReleaseUnusedFileLeases(context.WithoutCancel(ctx), caller.Name)
	}
	switch {
	case err != nil:
		return team.ApprovalResponse{}, err
	case response == nil:
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			s.recordUnapprovedCall(context.WithoutCancel(ctx), request)
		}
		return team.ApprovalResponse{}, context.Cause(ctx)
	}
	return *response, nil
}

// closeApproval deletes a request, and returns its response if it has one.
func (s *Service) closeApproval(ctx context.Context, requestID string) (*team.ApprovalResponse, error) {
	request, err := s.store.Approvals().Remove(ctx, requestID)
	if request.ID != "" && request.Response == nil {
		s.store.Journal().Append(team.Event{
			Kind: team.ApprovalAnswered, By: request.Member, Member: request.Member, Text: "answered in its own pane, or cancelled",
		})
	}
	return request.Response, err
}

// CancelApprovals closes the requests of member, whose supervisor has exited.
func (s *Service) CancelApprovals(ctx context.Context, caller identity.Caller, member string) {
	if err := requireSystem(caller, "cancel approval requests"); err != nil {
		logging.WarnOnError(err, "cancel approval requests")
		return
	}
	for _, request := range s.store.Approvals().List() {
		if request.Member == member {
			_, err := s.closeApproval(ctx, request.ID)
			logging.WarnOnError(err, "cancel approval request", "id", request.ID)
		}
	}
}

// ListApprovals returns the requests that wait for the user, oldest first. Any caller may read them.
func (s *Service) ListApprovals(context.Context, identity.Caller) []team.ApprovalRequest {
	return slices.DeleteFunc(s.store.Approvals().List(), func(request team.ApprovalRequest) bool {
		return request.Response != nil || !s.store.Leases().IsSupervisorRunning(request.Member)
	})
}

// AnswerApproval stores the user's response to the request with requestID or, if
// that is empty, to the only open request. The first response wins.
func (s *Service) AnswerApproval(
	ctx context.Context, caller identity.Caller, requestID string, response team.ApprovalResponse,
) (request team.ApprovalRequest, err error) {
	if err := caller.RequireUser("answer an approval request"); err != nil {
		return request, err
	}
	if response.Always {
		return s.allowAlways(ctx, caller, requestID, response)
	}
	err = s.store.Approvals().Update(ctx, func() (team.ApprovalRequest, error) {
		request, err = team.SelectApproval(s.ListApprovals(ctx, caller), requestID)
		if err != nil {
			return request, err
		}
		if err := request.CheckResponse(response); err != nil {
			return request, err
		}
		request.Response = &response
		if !response.Allow && request.Kind == team.PermissionApproval {
			for _, callKey := range request.ListCallKeys() {
				if err := s.store.Approvals().RecordDenial(callKey); err != nil {
					return request, err
				}
			}
		}
		return request, nil
	})
	if err != nil {
		return request, err
	}
	decision := "denied"
	if response.Allow {
		decision = "approved"
	}
	slog.Debug("approval answered", "id", request.ID, "member", request.Member, "decision", decision)
	s.store.Journal().Append(team.Event{
		Kind: team.ApprovalAnswered, By: team.User, Member: request.Member, Approval: &request, Text: decision,
	})
	return request, nil
}

// RecordDenial records that the user denied callKey in an agent's own dialog. Any
// caller may, since a denial only causes more approval requests.
func (s *Service) RecordDenial(ctx context.Context, caller identity.Caller, callKey string) error {
	s.store.RunState().ReleaseUnusedFileLeases(ctx, caller.Name)
	return s.store.Approvals().RecordDenial(callKey)
}

// WasDenied reports whether the user has denied callKey to any member.
func (s *Service) WasDenied(_ context.Context, _ identity.Caller, callKey string) bool {
	return s.store.Approvals().WasDenied(callKey)
}
