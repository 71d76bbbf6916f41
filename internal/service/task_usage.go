package service

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"teams/internal/identity"
	"teams/internal/logging"
	"teams/team"
	"teams/team/store"
)

// usageWriteDelay merges the usage of a burst of requests into one write.
const usageWriteDelay = 50 * time.Millisecond

// usageSample is the usage of one or more model requests.
type usageSample struct {
	usage                      team.Usage
	requestedAt, turnStartedAt time.Time
}

// TaskUsageRecorder adds one member's tokens to its tasks. It is safe for concurrent use.
type TaskUsageRecorder struct {
	statuses store.StatusFiles

	samplesMutex sync.Mutex
	samples      []usageSample

	flushMutex  sync.Mutex
	journal     *store.JournalReader
	attribution team.TaskAttribution
	totals      map[string]team.Usage // nil until the first flush
}

// NewTaskUsageRecorder returns the recorder of member, whose lease the caller holds.
func (s *Service) NewTaskUsageRecorder(member string) *TaskUsageRecorder {
	return &TaskUsageRecorder{
		statuses:    s.store.Statuses(),
		journal:     s.store.Journal().NewTailReader(taskEndTailBytes), // a task can be in progress already
		attribution: team.TaskAttribution{Member: member},
	}
}

// Record queues usage, and does not block; see team.TaskAttribution.FindTaskID for the times.
func (r *TaskUsageRecorder) Record(usage team.Usage, requestedAt, turnStartedAt time.Time) {
	usage.CostUSD = 0 // agents report it for a whole turn, which can cover several tasks
	if usage == (team.Usage{}) {
		return
	}
	r.samplesMutex.Lock()
	defer r.samplesMutex.Unlock()
	if len(r.samples) == 0 {
		time.AfterFunc(usageWriteDelay, r.Flush)
	}
	r.samples = append(r.samples, usageSample{usage, requestedAt, turnStartedAt})
}

// Flush stores the queued usage.
func (r *TaskUsageRecorder) Flush() {
	r.flushMutex.Lock()
	defer r.flushMutex.Unlock()
	r.samplesMutex.Lock()
	samples := r.samples
	r.samples = nil
	r.samplesMutex.Unlock()
	if len(samples) == 0 {
		return
	}
	member := r.attribution.Member
	for event, err := range r.journal.EventsNaming(member) {
		logging.WarnOnError(err, "read journal")
		r.attribution.Apply(event)
	}
	if r.totals == nil {
		r.totals = map[string]team.Usage{}
		maps.Copy(r.totals, r.statuses.ReadTaskUsage(member))
	}
	isChanged := false
	for _, sample := range samples {
		if taskID := r.attribution.FindTaskID(sample.requestedAt, sample.turnStartedAt); taskID != "" {
			r.totals[taskID] = r.totals[taskID].Add(sample.usage)
			isChanged = true
		}
	}
	if isChanged {
		logging.WarnOnError(r.statuses.WriteTaskUsage(member, r.totals), "write task usage")
	}
}

// SumTaskUsage returns the tokens of each task that has any, by task ID, over the members in view. Any caller may read them.
func (s *Service) SumTaskUsage(_ identity.Caller, view *team.View) map[string]team.Usage {
	totals := map[string]team.Usage{}
	for _, member := range view.Members {
		for taskID, usage := range s.store.Statuses().ReadTaskUsage(member.Name) {
			totals[taskID] = totals[taskID].Add(usage)
		}
	}
	return totals
}

// AddTaskUsageToView sets view.TaskUsage, which GetView omits because the controller reads a view after
// every change. Only the last team.MaxTaskUsageSubjects entries have a subject, which needs the task's file.
func (s *Service) AddTaskUsageToView(ctx context.Context, caller identity.Caller, view *team.View) error {
	for taskID, usage := range s.SumTaskUsage(caller, view) {
		view.TaskUsage = append(view.TaskUsage, team.TaskUsage{ID: taskID, Tokens: usage, CacheHitRate: usage.GetCacheHitRate()})
	}
	if len(view.TaskUsage) == 0 {
		return nil
	}
	slices.SortFunc(view.TaskUsage, func(left, right team.TaskUsage) int {
		return cmp.Compare(team.ParseID(left.ID), team.ParseID(right.ID))
	})
	return s.store.Tasks().Read(ctx, func(list *team.TaskList) error {
		for index := max(0, len(view.TaskUsage)-team.MaxTaskUsageSubjects); index < len(view.TaskUsage); index++ {
			id := team.ParseID(view.TaskUsage[index].ID)
			if list.FindSummary(id) == nil {
				continue
			}
			task, err := list.Get(id)
			if err != nil {
				return err
			}
			view.TaskUsage[index].Subject = team.Truncate(task.Subject, 200)
		}
		return nil
	})
}
