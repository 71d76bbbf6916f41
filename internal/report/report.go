// Package report summarizes a team's activity as JSON, Markdown or one HTML page.
package report

import (
	"context"
	"fmt"
	"slices"
	"time"

	"teams/internal/identity"
	"teams/internal/service"
	"teams/internal/taskgraph"
	"teams/team"
)

// maxCachedResultBytes bounds the total size of the task results that a Report holds.
// The Write methods load the other results one at a time.
const maxCachedResultBytes = 4 << 20

// Report is a team's activity over all of its runs. Encode it with WriteJSON, not with
// json.Marshal, which would omit the results that are not cached.
type Report struct {
	Name             string        `json:"name"`
	Project          string        `json:"project"`
	Goal             string        `json:"goal"`
	Lead             string        `json:"lead"`
	Live             bool          `json:"live"`
	Outcome          *team.Outcome `json:"outcome,omitzero"`
	LeadFinalMessage string        `json:"lastText"`
	// Seconds is the total duration of the runs. Like the timeline, it excludes the time between runs.
	Seconds       float64         `json:"seconds"`
	Runs          []Run           `json:"runs"`
	Members       []Member        `json:"members"`
	Counts        team.TaskCounts `json:"counts"`
	Tasks         []Task          `json:"tasks"` // in the order of taskgraph.Layout
	MessageCount  int             `json:"messages"`
	ApprovalCount int             `json:"questions"`
	Tokens        team.Usage      `json:"tokens"`
	CacheHitRate  float64         `json:"cacheHitRate"`

	service *service.Service
}

// Run is the interval from `up` or `resume` until the team ended, or until the report was built.
type Run struct {
	StartedAt time.Time `json:"started"`
	From      float64   `json:"from"` // its offset on the timeline, in seconds
	Seconds   float64   `json:"seconds"`
	Reason    string    `json:"reason,omitzero"` // why it ended
}

// Member is one member's activity.
type Member struct {
	Name         string     `json:"name"`
	Agent        team.Agent `json:"agent"`
	State        team.State `json:"state"`
	Completed    int        `json:"completed"` // the number of tasks
	MessageCount int        `json:"messages"`  // sent by the member
	Tokens       team.Usage `json:"tokens"`
	// Seconds is the exact time in each state.
	Seconds map[team.State]float64 `json:"seconds"`
	// Timeline has a resolution of about 1/500 of Report.Seconds. A shorter interval can be
	// merged into an adjacent one.
	Timeline []Span             `json:"timeline"`
	Switches []team.AgentSwitch `json:"switches,omitempty"`
}

// Span is an interval in one state, in seconds on the timeline.
type Span struct {
	State team.State `json:"state"`
	From  float64    `json:"from"`
	To    float64    `json:"to"`
}

// Task is one task and its result.
type Task struct {
	ID           string          `json:"id"`
	Subject      string          `json:"subject"`
	Status       team.TaskStatus `json:"status"`
	Owner        string          `json:"owner,omitzero"`
	After        []string        `json:"after"`
	Result       string          `json:"result,omitzero"`
	Commit       string          `json:"commit,omitzero"`
	Failure      *team.TaskNote  `json:"failure,omitzero"`
	Seconds      float64         `json:"seconds,omitzero"` // from its last claim to its completion
	Tokens       team.Usage      `json:"tokens,omitzero"`
	CacheHitRate float64         `json:"cacheHitRate,omitzero"`

	node           taskgraph.Node
	resultUncached bool // the task has a result, which Result does not hold
}

// Build reads a running or ended team. Its memory use does not depend on the size of the
// journal or of the task results.
func Build(ctx context.Context, svc *service.Service, caller identity.Caller) (*Report, error) {
	view, err := svc.GetView(ctx, caller)
	if err != nil {
		return nil, err
	}
	report := &Report{
		Name: view.Name, Project: view.Project, Goal: view.Goal, Lead: view.Lead, Live: view.Live, Outcome: view.Outcome,
		Counts: view.Tasks, Tokens: view.Tokens, CacheHitRate: view.CacheHitRate, service: svc,
	}
	if view.Lead != "" {
		report.LeadFinalMessage = svc.Store().Statuses().Read(view.Lead).FinalMessage
	}
	for _, member := range view.Members {
		report.Members = append(report.Members, Member{
			Name: member.Name, Agent: member.Agent, State: member.State, Tokens: member.Tokens, Switches: member.Switches,
		})
	}
	if err := report.loadTasks(ctx, caller, svc.SumTaskUsage(caller, view)); err != nil {
		return nil, err
	}
	if err := report.replayJournal(ctx); err != nil {
		return nil, err
	}
	return report, nil
}

// loadTasks sets r.Tasks and each member's count of completed tasks.
func (r *Report) loadTasks(ctx context.Context, caller identity.Caller, usageByID map[string]team.Usage) error {
	var summaries []*team.Task
	uncachedIDs := map[string]bool{}
	cachedBytes := 0
	for task, err := range r.service.IterateTasks(ctx, caller) {
		if err != nil {
			return err
		}
		summary := &team.Task{ID: task.ID, Subject: task.Subject, Status: task.Status, Owner: task.Owner, BlockedBy: task.BlockedBy}
		summary.Metadata.Commit = task.Metadata.Commit
		if task.IsFailed() {
			failure := task.Metadata.Failure
			summary.Metadata.Failure = &team.TaskNote{By: failure.By, Reason: team.Truncate(failure.Reason, 1000)}
		}
		if result := task.Metadata.Result; cachedBytes+len(result) <= maxCachedResultBytes {
			summary.Metadata.Result = result
			cachedBytes += len(result)
		} else {
			uncachedIDs[task.ID] = true
		}
		summaries = append(summaries, summary)
	}
	for _, node := range taskgraph.Layout(summaries) {
		r.Tasks = append(r.Tasks, Task{
			ID: node.ID, Subject: node.Subject, Status: node.Status, Owner: node.Owner, After: node.BlockedBy,
			Failure: node.Metadata.Failure,
			Result:  node.Metadata.Result, Commit: node.Metadata.Commit, node: node, resultUncached: uncachedIDs[node.ID],
			Tokens: usageByID[node.ID], CacheHitRate: usageByID[node.ID].GetCacheHitRate(),
		})
		ownerIndex := slices.IndexFunc(r.Members, func(member Member) bool { return member.Name == node.Owner })
		if ownerIndex >= 0 && node.Phase == taskgraph.Done {
			r.Members[ownerIndex].Completed++
		}
	}
	return nil
}

func (r *Report) replayJournal(ctx context.Context) error {
	builder := newTimelineBuilder(r)
	for event, err := range r.service.Store().Journal().NewReader().Events() {
		if err != nil {
			return fmt.Errorf("cannot read the journal of team %s: %w", r.Name, err)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		builder.applyEvent(event)
	}
	builder.finish(time.Now())
	return nil
}

// loadResult returns the result of task, or "" if it is not cached and the task was deleted after Build.
func (r *Report) loadResult(ctx context.Context, task Task) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	if !task.resultUncached {
		return task.Result, nil
	}
	// Service.GetTask would also load the result of every prerequisite.
	var result string
	err := r.service.Store().Tasks().Read(ctx, func(list *team.TaskList) error {
		number := team.ParseID(task.ID)
		if list.FindSummary(number) == nil {
			return nil
		}
		stored, err := list.Get(number)
		if err != nil {
			return fmt.Errorf("cannot read the result of task %s: %w", task.ID, err)
		}
		result = stored.Metadata.Result
		return nil
	})
	return result, err
}
