package dashboard

import (
	"context"
	"maps"
	"slices"

	"teams/internal/identity"
	"teams/internal/service"
	"teams/internal/taskgraph"
	"teams/team"
	"teams/team/store"
)

const (
	journalTailBytes = 2 << 20 // how much of an existing journal is read
	maxRecentEvents  = 500
)

// dataSource caches the team's state. Refreshing it publishes no change notification.
type dataSource struct {
	service   *service.Service
	caller    identity.Caller
	journal   *store.JournalReader
	tasksByID map[string]*team.Task

	view              *team.View
	taskNodes         []taskgraph.Node
	unreadMessages    []team.Message // from the user's inbox; nil for any other caller
	recentEvents      []team.Event
	evictedEventCount int // events removed from the front of recentEvents
}

func newDataSource(ctx context.Context, svc *service.Service, caller identity.Caller) (*dataSource, error) {
	source := &dataSource{
		service: svc, caller: caller, journal: svc.Store().Journal().NewTailReader(journalTailBytes), tasksByID: map[string]*team.Task{},
	}
	if _, err := source.applyNewEvents(); err != nil {
		return nil, err
	}
	if err := source.reloadTasks(ctx); err != nil {
		return nil, err
	}
	return source, source.refresh(ctx)
}

// refresh updates the cache. Tasks are updated from the journal, and reloaded only if
// their counts disagree with the view's, which means that another program wrote task files.
func (s *dataSource) refresh(ctx context.Context) error {
	changedBeforeView, err := s.applyNewEvents()
	if err != nil {
		return err
	}
	view, err := s.service.GetView(ctx, s.caller)
	if err != nil {
		return err
	}
	s.view = view
	changedAfterView, err := s.applyNewEvents()
	if err != nil {
		return err
	}
	switch {
	case !changedAfterView && s.countTasks() != view.Tasks:
		if err := s.reloadTasks(ctx); err != nil {
			return err
		}
	case changedBeforeView || changedAfterView:
		s.layOutTasks()
	}
	s.unreadMessages = nil
	if view.Live && view.UnreadCount > 0 && s.caller.IsUser() {
		s.unreadMessages, err = s.service.ListPendingMessages(ctx, s.caller)
	}
	return err
}

// applyNewEvents reads the journal to its end, and reports whether any event changed a task.
func (s *dataSource) applyNewEvents() (tasksChanged bool, err error) {
	for event, err := range s.journal.Events() {
		switch {
		case err != nil:
			return tasksChanged, err
		case event.Task != nil && event.Kind == team.TaskRemoved:
			delete(s.tasksByID, event.Task.ID)
			tasksChanged = true
		case event.Task != nil:
			s.tasksByID[event.Task.ID] = event.Task
			tasksChanged = true
		case isListedEvent(event):
			s.appendRecentEvent(event)
		}
	}
	return tasksChanged, nil
}

func (s *dataSource) appendRecentEvent(event team.Event) {
	s.recentEvents = append(s.recentEvents, event)
	if len(s.recentEvents) > maxRecentEvents {
		s.recentEvents = s.recentEvents[1:]
		s.evictedEventCount++
	}
}

// isListedEvent reports whether event is a message, or a change that no other section shows.
func isListedEvent(event team.Event) bool {
	switch event.Kind {
	case team.GateFailed, team.ApprovalAnswered, team.MemberStopRequested, team.LeadChanged, team.TeamEnded, team.TeamResumed:
		return true
	default:
		return event.Message != nil || event.State == team.Failed
	}
}

func (s *dataSource) reloadTasks(ctx context.Context) error {
	tasks, err := s.service.ListTasks(ctx, s.caller)
	if err != nil {
		return err
	}
	clear(s.tasksByID)
	for _, task := range tasks {
		s.tasksByID[task.ID] = task
	}
	s.layOutTasks()
	return nil
}

func (s *dataSource) layOutTasks() {
	s.taskNodes = taskgraph.Layout(slices.Collect(maps.Values(s.tasksByID)))
}

func (s *dataSource) countTasks() team.TaskCounts {
	counts := team.TaskCounts{Total: len(s.tasksByID)}
	for _, task := range s.tasksByID {
		switch task.GetDisplayStatus() {
		case team.TaskFailed:
			counts.Failed++
		case team.Completed:
			counts.Completed++
		case team.InProgress:
			counts.InProgress++
		default:
			counts.Pending++
		}
	}
	return counts
}

func (s *dataSource) findMember(name string) (member team.MemberView, found bool) {
	index := slices.IndexFunc(s.view.Members, func(member team.MemberView) bool { return member.Name == name })
	if index < 0 {
		return team.MemberView{}, false
	}
	return s.view.Members[index], true
}

func (s *dataSource) listMemberNames() []string {
	var names []string
	for _, member := range s.view.Members {
		names = append(names, member.Name)
	}
	return names
}

func (s *dataSource) isApprovalPending(approvalID string) bool {
	return slices.ContainsFunc(s.view.Approvals, func(request team.ApprovalRequest) bool { return request.ID == approvalID })
}
