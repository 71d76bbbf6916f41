package team_test

import (
	"fmt"
	"strings"
	"testing"

	"teams/internal/errkind"
	"teams/internal/teamtest"
	"teams/team"
)

// newTaskList returns a list with specs created in memory.
func newTaskList(t *testing.T, roster *team.Roster, specs ...team.TaskSpec) *team.TaskList {
	t.Helper()
	list := team.NewTaskList(team.TaskIndex{}, nil)
	_, err := list.Create(roster, team.User, specs, list.ReserveIDs(len(specs)))
	teamtest.RequireNoError(t, err)
	return list
}

func mustClaim(t *testing.T, list *team.TaskList, roster *team.Roster, actor, taskID string) *team.Task {
	t.Helper()
	assignment, err := list.Claim(roster, actor, taskID)
	teamtest.RequireNoError(t, err)
	return assignment.Task
}

func TestInvalidBatchIsRejected(t *testing.T) {
	roster := teamtest.NewRoster(t, "ann")
	for substring, invalid := range map[string]team.TaskSpec{
		"a -> b -> a":        {Key: "b", Subject: "B", After: []string{"a"}},
		`after "c"`:          {Key: "b", Subject: "B", After: []string{"c"}},
		"no member":          {Key: "b", Subject: "B", Owner: "anne"},
		"needs a subject":    {Key: "b", Subject: " "},
		"two tasks have the": {Key: "A", Subject: "B"},
	} {
		spec := team.Spec{Roster: *roster, Tasks: []team.TaskSpec{{Key: "a", Subject: "A", After: []string{"b"}}, invalid}}
		teamtest.RequireError(t, spec.Validate(), errkind.Usage, substring)
	}
	_, err := new(team.TaskList).BuildTasks(roster, roster.Lead, []team.TaskSpec{{Subject: "A", Check: "true"}}, 1)
	teamtest.RequireError(t, err, errkind.Denied, "only the user")
	_, err = new(team.TaskList).BuildTasks(roster, team.User, make([]team.TaskSpec, team.MaxTasks+1), 1)
	teamtest.RequireError(t, err, errkind.Usage, "10000 tasks")
}

func TestClaimAndComplete(t *testing.T) {
	roster := teamtest.NewRoster(t, "ann", "bob")
	list := newTaskList(t, roster, team.TaskSpec{Subject: "First"}, team.TaskSpec{Subject: "Second", After: []string{"1"}})
	teamtest.RequireEqual(t, mustClaim(t, list, roster, "ann", "").ID, "1")
	for taskID, substring := range map[string]string{"1": "belongs to ann", "2": "waits for task 1"} {
		_, err := list.Claim(roster, "bob", taskID)
		teamtest.RequireError(t, err, errkind.Denied, substring)
	}
	_, err := list.Claim(roster, "bob", "")
	teamtest.RequireError(t, err, errkind.NotFound, "no task is open to bob")
	_, err = list.PrepareCompletion(roster, "bob", "1", team.TaskPatch{})
	teamtest.RequireError(t, err, errkind.Denied, "belongs to ann")

	completion, err := list.PrepareCompletion(roster, "ann", "#1", team.TaskPatch{Result: new("Built")})
	teamtest.RequireNoError(t, err)
	teamtest.RequireEqual(t, completion.NeedsGates(roster), false)
	teamtest.RequireError(t, completion.CheckUnchanged(team.Completion{}), errkind.Denied, "its owner changed")
	list.Complete("ann", completion, "")
	mustClaim(t, list, roster, "bob", "")
	assignment, err := list.GetActiveAssignment("bob")
	teamtest.RequireNoError(t, err)
	teamtest.RequireEqual(t, assignment.WithDependencies().Prerequisites[0].Result, "Built")
	teamtest.RequireEqual(t, list.Count(), team.TaskCounts{Total: 2, InProgress: 1, Completed: 1})
	tasks, err := list.ListUpTo(1)
	teamtest.RequireNoError(t, err)
	teamtest.RequireEqual(t, tasks[0].ID, "2")
	teamtest.RequireEqual(t, list.GetChanges().Written[0].ID, "1")
}

func TestWorktreeMemberHasOneActiveTask(t *testing.T) {
	roster := teamtest.NewRoster(t, "ann")
	roster.FindMember("ann").Worktree = true
	list := newTaskList(t, roster, team.TaskSpec{Subject: "First"}, team.TaskSpec{Subject: "Second", Owner: "ann"})
	mustClaim(t, list, roster, "ann", "1")
	_, err := list.Claim(roster, "ann", "2")
	teamtest.RequireError(t, err, errkind.Denied, "work on task 1")
	_, err = list.PrepareCompletion(roster, "ann", "2", team.TaskPatch{})
	teamtest.RequireError(t, err, errkind.Denied, "work on task 1")
}

func TestReleasedTaskIsNotReassignedToTheSameAgent(t *testing.T) {
	roster := teamtest.NewRoster(t, "ann", "bob")
	list := newTaskList(t, roster, team.TaskSpec{Subject: "Hard"})
	teamtest.RequireNoError(t, list.Release(roster, "ann", mustClaim(t, list, roster, "ann", ""), ""))
	_, err := list.Claim(roster, "ann", "")
	teamtest.RequireError(t, err, errkind.NotFound, "no task is open")
	task := mustClaim(t, list, roster, "bob", "")
	for failureCount := 1; failureCount <= team.MaxGateFailures; failureCount++ {
		teamtest.RequireEqual(t, list.RecordGateFailure(roster, "bob", task, "reason"), failureCount == team.MaxGateFailures)
	}
	teamtest.RequireEqual(t, strings.Join(task.Metadata.ExcludedOwners, ","), "ann,bob")
	mustClaim(t, list, roster, "ann", "1")
	taskIDs, err := list.ReleaseAll("ann")
	teamtest.RequireNoError(t, err)
	teamtest.RequireEqual(t, fmt.Sprint(taskIDs, task.Status), "[1]pending")
}

func TestPatchAndRemoveMaintainDependencies(t *testing.T) {
	roster := teamtest.NewRoster(t, "ann")
	list := newTaskList(t, roster, team.TaskSpec{Subject: "First", Check: "true"}, team.TaskSpec{Subject: "Second"})
	first, err := list.Resolve("1")
	teamtest.RequireNoError(t, err)
	second := mustClaim(t, list, roster, "ann", "2")
	teamtest.RequireNoError(t, list.Patch(roster, "ann", second, team.TaskPatch{After: &[]string{"1"}}))
	teamtest.RequireEqual(t, fmt.Sprint(first.Blocks, second.Status), "[2]pending")
	teamtest.RequireError(t, list.Patch(roster, team.User, first, team.TaskPatch{After: &[]string{"2"}}), errkind.Usage, "1 -> 2 -> 1")
	teamtest.RequireError(t, list.Remove(roster, roster.Lead, first), errkind.Denied, "has a check")
	teamtest.RequireNoError(t, list.Remove(roster, team.User, first))
	teamtest.RequireEqual(t, fmt.Sprint(second.BlockedBy, list.GetChanges().RemovedIDs), "[] [1]")
}

func TestNormalizePatch(t *testing.T) {
	roster := teamtest.NewRoster(t, "ann", "bob")
	status, patch, err := team.TaskPatch{Status: "In Progress", Owner: new("Ann")}.Normalize(roster, "ann")
	teamtest.RequireNoError(t, err)
	teamtest.RequireEqual(t, fmt.Sprint(status, patch.IsEmpty()), "in_progresstrue")
	status, patch, err = team.TaskPatch{Status: "in_progress", Owner: new("bob")}.Normalize(roster, "ann")
	teamtest.RequireNoError(t, err)
	teamtest.RequireEqual(t, string(status)+*patch.Owner, "bob")
	_, _, err = team.TaskPatch{Status: "finished"}.Normalize(roster, "ann")
	teamtest.RequireError(t, err, errkind.Usage, "unknown status")
}

func TestDetectQuiescence(t *testing.T) {
	idle := team.MemberActivity{Status: team.Status{State: team.Idle}, SupervisorRunning: true}
	modify := func(change func(*team.MemberActivity)) team.MemberActivity {
		activity := idle
		change(&activity)
		return activity
	}
	const progress = "progress"
	for name, test := range map[string]struct {
		agent    team.Agent
		claimed  bool
		activity team.MemberActivity
		expected string
	}{
		"can claim":  {team.Claude, false, idle, progress},
		"has a task": {team.Claude, true, idle, progress},
		"stalled":    {team.Claude, true, modify(func(a *team.MemberActivity) { a.Stalled = true }), "in progress with ann, who is idle"},
		"stalled with a message": {team.Claude, true, modify(func(a *team.MemberActivity) {
			a.Stalled = true
			a.Inbox.Waking = 1
		}), progress},
		"failed":          {team.Claude, false, modify(func(a *team.MemberActivity) { a.State = team.Failed }), "assigned to ann, who is failed"},
		"command at work": {team.Command, true, idle, progress},
		"command waiting": {team.Command, true, modify(func(a *team.MemberActivity) { a.WaitsForTask = true }), "1 wait for their"},
	} {
		t.Run(name, func(t *testing.T) {
			roster := teamtest.NewRoster(t, "ann")
			roster.FindMember("ann").Agent = test.agent
			list := newTaskList(t, roster, team.TaskSpec{Subject: "A", Owner: "ann"}, team.TaskSpec{Subject: "B", After: []string{"1"}})
			if test.claimed {
				mustClaim(t, list, roster, "ann", "1")
			}
			quiescence, err := list.DetectQuiescence(roster, map[string]team.MemberActivity{roster.Lead: idle, "ann": test.activity})
			teamtest.RequireNoError(t, err)
			teamtest.RequireEqual(t, quiescence == nil, test.expected == progress)
			if quiescence != nil {
				teamtest.RequireContains(t, quiescence.DeadlockReason, test.expected)
			}
		})
	}
}
