package service

import (
	"cmp"
	"context"
	"slices"

	"teams/backends"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/team"
	"teams/team/store"
)

// GetView returns a snapshot of the team. Any caller may read it. It does not read the journal.
func (s *Service) GetView(ctx context.Context, caller identity.Caller) (*team.View, error) {
	roster, err := s.store.ReadRoster()
	if err != nil {
		return nil, err
	}
	return s.buildView(ctx, caller, roster, s.store.IsLive(ctx))
}

// BuildEndedView is GetView for a team that is known not to be live. It does not take the roster lock.
func (s *Service) BuildEndedView(ctx context.Context, roster *team.Roster) (*team.View, error) {
	return s.buildView(ctx, identity.System(), roster, false)
}

func (s *Service) buildView(ctx context.Context, caller identity.Caller, roster *team.Roster, isLive bool) (*team.View, error) {
	view := &team.View{
		Name:        s.Name(),
		Project:     roster.Project,
		Goal:        roster.Goal,
		Mode:        roster.Run.Mode,
		Lead:        roster.Lead,
		Live:        isLive,
		IsPaused:    roster.Run.IsPaused && roster.Run.Outcome == nil,
		StartedAt:   roster.Run.StartedAt,
		Outcome:     roster.Run.Outcome,
		Approvals:   s.ListApprovals(ctx, caller),
		Queue:       s.store.ReadQueue().ListItems(),
		MaxTokens:   roster.Run.MaxTokens,
		MaxCostUSD:  roster.Run.MaxCostUSD,
		UnreadCount: s.countUnread(ctx, team.User),
	}
	s.addBranchToView(view, roster)
	waitTopics := s.store.ListWaitTopics()
	for _, member := range roster.Members {
		memberView := s.buildMemberView(ctx, roster, member, view, waitTopics)
		view.Tokens = view.Tokens.Add(memberView.Tokens)
		view.Members = append(view.Members, memberView)
	}
	view.CacheHitRate = view.Tokens.GetCacheHitRate()
	return view, s.store.Tasks().Read(ctx, func(list *team.TaskList) error { return addTasksToView(view, list) })
}

func (s *Service) countUnread(ctx context.Context, owner string) int {
	counts, err := s.store.Inbox(owner).Count(ctx)
	logging.WarnOnError(err, "count inbox", "owner", owner)
	return counts.Unread
}

func (s *Service) buildMemberView(
	ctx context.Context, roster *team.Roster, member team.Member, view *team.View, waitTopics map[store.Topic]bool,
) team.MemberView {
	status := s.store.Statuses().Observe(member)
	isWaiting := waitTopics[store.MessageWaitTopic(member.Name)] || waitTopics[store.TaskWaitTopic(member.Name)]
	hasApproval := slices.ContainsFunc(view.Approvals, func(request team.ApprovalRequest) bool { return request.Member == member.Name })
	switch {
	case !view.Live && status.StartPending, roster.Run.IsClosed() && !status.Exited:
		status.State = team.Stopped
		status.Detail = ""
	case view.IsPaused && !hasApproval && (status.State == team.Working || status.State == team.Idle):
		status.State = team.Paused
	case member.Agent == team.Command && status.State == team.Working && isWaiting:
		status.State = team.Idle
	case status.State.IsRunning() && hasApproval:
		status.State = team.Waiting
	}
	if !status.SupervisorRunning && roster.Run.Mode != backends.InProcess { // which retains the pane's contents
		status.Pane = ""
	}
	memberView := team.MemberView{
		Name:         member.Name,
		State:        status.State,
		PID:          status.PID,
		Pane:         status.Pane,
		Detail:       status.Detail,
		Agent:        member.Agent,
		Color:        member.Color,
		Host:         member.Host,
		Dir:          s.store.WorkDir(roster, member),
		Parent:       member.Parent,
		Permission:   cmp.Or(status.Permission, member.Permission),
		UnreadCount:  s.countUnread(ctx, member.Name),
		RestartCount: status.RestartCount,
		Tokens:       status.Usage,
		LastActiveAt: status.LastActiveAt,
	}
	s.addRecoveryToView(&memberView, roster, member, status.Status)
	addActivityToView(&memberView, status)
	return memberView
}

// addTasksToView sets the task counts, and each member's highest task in progress.
func addTasksToView(view *team.View, list *team.TaskList) error {
	view.Tasks = list.Count()
	activeIDs := map[string]int{}
	for _, summary := range list.Summaries {
		if summary.Status == team.InProgress {
			activeIDs[summary.Owner] = summary.ID
		}
	}
	for index := range view.Members {
		member := &view.Members[index]
		member.Task = ""
		member.Subject = ""
		if activeIDs[member.Name] == 0 {
			continue
		}
		task, err := list.Get(activeIDs[member.Name])
		if err != nil {
			return err
		}
		member.Task = task.ID
		member.Subject = team.Truncate(task.Subject, 200)
	}
	return nil
}

// GetTotalUsage returns the tokens that roster's members have used. It takes no
// lock, so a budget can be enforced while another process holds one.
func (s *Service) GetTotalUsage(_ context.Context, _ identity.Caller, roster *team.Roster) team.Usage {
	var total team.Usage
	for _, member := range roster.Members {
		total = total.Add(s.store.Statuses().Read(member.Name).Usage)
	}
	return total
}
