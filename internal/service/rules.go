package service

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/permission"
	"teams/team"
)

// ListAllowRules returns the team's allow rules, oldest first. Any caller may read them.
func (s *Service) ListAllowRules(context.Context, identity.Caller) ([]string, error) {
	roster, err := s.store.ReadRoster()
	if err != nil {
		return nil, err
	}
	return roster.Allow, nil
}

// allowAlways adds the rules of a request, and then allows it. They are stored first, so they cover the member's next call.
func (s *Service) allowAlways(
	ctx context.Context, caller identity.Caller, requestID string, response team.ApprovalResponse,
) (team.ApprovalRequest, error) {
	request, err := team.SelectApproval(s.ListApprovals(ctx, caller), requestID)
	if err != nil {
		return request, err
	}
	if err := request.CheckResponse(response); err != nil {
		return request, err
	}
	request.Response = &response
	// The first answer cancels the context of a dialog, and the other requests must still be answered.
	return request, s.addAllowRules(context.WithoutCancel(ctx), caller, request.Rules, request.ID)
}

// addAllowRules adds rules for every member, and allows requestID and the open requests that the team's rules then cover.
func (s *Service) addAllowRules(ctx context.Context, caller identity.Caller, rules []string, requestID string) error {
	err := s.store.UpdateAllowRules(ctx, func(current []string) ([]string, error) { return permission.AddAllowRules(current, rules...) })
	if err != nil {
		return err
	}
	s.store.Journal().Append(team.Event{Kind: team.RuleAdded, By: team.User, Text: strings.Join(rules, ", ")})
	for _, request := range s.ListApprovals(ctx, caller) {
		if request.ID != requestID && !s.isAllowedByRules(ctx, request) {
			continue
		}
		_, err := s.AnswerApproval(ctx, caller, request.ID, team.ApprovalResponse{Allow: true})
		if err != nil && errkind.KindOf(err) != errkind.NotFound { // NotFound: it has just been answered
			return err
		}
	}
	return nil
}

// RemoveAllowRules removes all or none of the rules that selectors name, by text or by 1-based index, and returns them.
func (s *Service) RemoveAllowRules(ctx context.Context, caller identity.Caller, selectors []string) (removed []string, err error) {
	if err := caller.RequireUser("remove an allow rule"); err != nil {
		return nil, err
	}
	err = s.store.UpdateAllowRules(ctx, func(current []string) ([]string, error) {
		for _, selector := range selectors {
			index := slices.Index(current, permission.ParseRule(selector).String())
			if number, err := strconv.Atoi(selector); err == nil {
				index = number - 1
			}
			if index < 0 || index >= len(current) {
				return nil, errkind.NotFound.Errorf("team %s has no rule %.100q; `teams rules` lists its rules", s.Name(), selector)
			}
			removed = append(removed, current[index])
		}
		return slices.DeleteFunc(current, func(rule string) bool { return slices.Contains(removed, rule) }), nil
	})
	if err != nil {
		return nil, err
	}
	s.store.Journal().Append(team.Event{Kind: team.RuleRemoved, By: team.User, Text: strings.Join(removed, ", ")})
	return removed, nil
}

// isAllowedByRules reports whether the team's rules cover request, and the user has not denied its call since.
func (s *Service) isAllowedByRules(ctx context.Context, request team.ApprovalRequest) bool {
	denialKeys := permission.ListDenialKeys(request.ListCallKeys(), request.Requirements)
	if len(request.Requirements) == 0 || slices.ContainsFunc(denialKeys, s.store.Approvals().WasDenied) {
		return false
	}
	rules, err := s.ListAllowRules(ctx, identity.System())
	logging.WarnOnError(err, "read allow rules")
	return permission.Covers(rules, request.Requirements)
}
