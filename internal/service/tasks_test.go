package service_test

import (
	"encoding/json/v2"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/service"
	"teams/internal/teamtest"
	"teams/internal/testenv"
	"teams/team"
)

func TestCompletionReturnsTheNextTask(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	f.addTasks(team.TaskSpec{Subject: "First"}, team.TaskSpec{Subject: "Second", After: []string{"1"}})
	for _, expectedClaim := range []bool{true, false} {
		assignment, claimed, err := f.GetOrClaimTask(ctx, ann, f.roster)
		teamtest.RequireNoError(t, err)
		teamtest.RequireEqual(t, fmt.Sprint(assignment.Task.ID, claimed), fmt.Sprint("1", expectedClaim))
	}
	result, err := f.complete(ann, "1")
	teamtest.RequireNoError(t, err)
	teamtest.RequireEqual(t, result.Assignment.Prerequisites[0].Metadata.Result, "Result 1")
	teamtest.RequireNoError(t, getError(f.complete(ann, "1"))) // a retry after a crash
	teamtest.RequireEqual(t, f.getMemberView(ann).Task, "2")

	teamtest.RequireNoError(t, getError(f.UpdateTask(ctx, lead, "2", team.TaskPatch{Owner: &bob.Name})))
	teamtest.RequireContains(t, f.readInbox(ann), "no longer yours")
	teamtest.RequireNoError(t, getError(f.UpdateTask(ctx, bob, "2", team.TaskPatch{Status: "in_progress", Subject: new("Renamed")})))
	taskIDs, err := f.ReleaseMemberTasks(ctx, system, bob.Name)
	teamtest.RequireNoError(t, err)
	teamtest.RequireEqual(t, fmt.Sprint(taskIDs, f.getTask("2").Subject), "[2]Renamed")
}

func TestRefusedUpdateChangesNothing(t *testing.T) {
	f := newFixture(t)
	f.addTasks(team.TaskSpec{Subject: "Old", Check: "echo broken; false"}, team.TaskSpec{Subject: "Old", After: []string{"1"}})
	for taskID, patch := range map[string]team.TaskPatch{"1": {Status: "completed"}, "2": {Status: "in_progress"}} {
		patch.Subject = new("New")
		teamtest.RequireError(t, getError(f.UpdateTask(t.Context(), user, taskID, patch)), errkind.Denied, "task 1")
		teamtest.RequireEqual(t, f.getTask(taskID).Subject, "Old")
	}
}

func TestRepeatedGateFailuresReleaseTheTask(t *testing.T) {
	f := newFixture(t)
	f.addTasks(team.TaskSpec{Subject: "Hard", Check: "echo broken; false"})
	f.claim(ann, "1")
	for range team.MaxGateFailures {
		teamtest.RequireError(t, getError(f.complete(ann, "1")), errkind.Denied, "broken")
	}
	teamtest.RequireEqual(t, f.getTask("1").Status, team.Pending)
	teamtest.RequireContains(t, f.readInbox(lead), "ann is stuck")
}

func TestTaskCompletedHookResults(t *testing.T) {
	for script, expectedReason := range map[string]string{
		`grep -q '"task_subject":"Gated"' && echo veto >&2; exit 2`: "veto",
		`echo '{"decision":"block","reason":"blocked"}'`:            "blocked",
		`echo '{"continue":false,"stopReason":"halt"}'`:             "halt",
		`exit 1`:          "",
		`echo plain text`: "",
	} {
		f := newFixture(t, func(roster *team.Roster) {
			teamtest.RequireNoError(t, os.WriteFile(roster.Project+"/hook.sh", []byte("#!/bin/sh\n"+script), 0o700))
			roster.Hooks.TaskCompleted = []team.Hook{{Command: "./hook.sh"}}
			roster.FindMember(ann.Name).Dir += "/sub"
			teamtest.RequireNoError(t, os.Mkdir(roster.Project+"/sub", 0o700))
		})
		f.addTasks(team.TaskSpec{Subject: "Gated"})
		f.claim(ann, "1")
		_, err := f.complete(ann, "1")
		if expectedReason == "" {
			teamtest.RequireNoError(t, err)
		} else {
			teamtest.RequireError(t, err, errkind.Denied, expectedReason)
		}
	}
}

func TestTaskCreatedHookRefusesTheWholeBatch(t *testing.T) {
	f := newFixture(t, func(roster *team.Roster) {
		roster.Hooks.TaskCreated = []team.Hook{{Command: "if grep -q Forbidden; then exit 2; fi"}}
	})
	specs := []team.TaskSpec{{Subject: "Allowed"}, {Subject: "Forbidden"}}
	teamtest.RequireError(t, getError(f.CreateTasks(t.Context(), ann, specs)), errkind.Denied, "no task was created")
	f.addTasks(specs[0])
	counts, err := f.CountTasks(t.Context(), user)
	teamtest.RequireNoError(t, err)
	teamtest.RequireEqual(t, counts.Total, 1)
}

func TestIdleHookBlocksALimitedNumberOfTimes(t *testing.T) {
	f := newFixture(t, func(roster *team.Roster) { roster.Hooks.TeammateIdle = []team.Hook{{Command: "echo more >&2; exit 2"}} })
	for range 3 {
		teamtest.RequireContains(t, f.RunIdleHooks(t.Context(), ann, f.roster), "more")
	}
	teamtest.RequireEqual(t, f.RunIdleHooks(t.Context(), ann, f.roster), "")
	teamtest.RequireContains(t, f.readInbox(lead), "still refuses")
	f.ResetIdleHooks(t.Context(), ann)
	teamtest.RequireContains(t, f.RunIdleHooks(t.Context(), ann, f.roster), "more")
}

func TestWorktreeChangesAreIntegratedAndMerged(t *testing.T) {
	env := testenv.New(t)
	env.ApplyToProcess()
	f, ctx := newFixture(t, func(roster *team.Roster) {
		roster.Project = env.Project
		roster.Members[1].Dir = env.Project
		roster.Members[1].Worktree = true
	}), t.Context()
	teamtest.RequireNoError(t, f.PrepareWorktree(ctx, ann, f.roster, f.roster.Members[1]))
	f.addTasks(team.TaskSpec{Subject: "Write", Check: "test -f new.txt"})
	teamtest.RequireEqual(t, f.claim(ann, "1").Note, "")
	env.WriteFile(f.getMemberView(ann).Dir+"/new.txt", "New\n")
	teamtest.RequireNoError(t, getError(f.complete(ann, "1")))
	teamtest.RequireContains(t, strings.Join(f.ListUnmergedWork(ctx, user), "\n"), "1 unmerged commit(s)")
	_, err := f.MergeIntegrationBranch(ctx, user, service.MergeRequest{})
	teamtest.RequireNoError(t, err)
	teamtest.RequireEqual(t, env.ReadFile("new.txt"), "New\n")
}

// After any sequence of operations, a claim returns the lowest task that is open to
// the caller, dependencies are linked both ways, and the journal restores the same files.
func TestTaskListProperties(t *testing.T) {
	teamtest.CheckProperty(t, func(generator *rapid.T) {
		f, ctx := newFixture(t), t.Context()
		listTasks := func() []*team.Task {
			tasks, err := f.ListTasks(ctx, user)
			teamtest.RequireNoError(t, err)
			return tasks
		}
		callers := rapid.SampledFrom([]identity.Caller{ann, bob, user})
		taskIDs := rapid.Map(rapid.IntRange(1, 8), strconv.Itoa)
		prerequisites := rapid.SliceOfN(taskIDs, 0, 2)
		requireNoFailure := func(err error) {
			if errkind.KindOf(err) == errkind.Failed {
				generator.Fatal(err)
			}
		}
		update := func(patch team.TaskPatch) {
			requireNoFailure(getError(f.UpdateTask(ctx, callers.Draw(generator, "caller"), taskIDs.Draw(generator, "id"), patch)))
		}
		generator.Repeat(map[string]func(*rapid.T){
			"create": func(generator *rapid.T) {
				owner := rapid.SampledFrom([]string{"", "", ann.Name}).Draw(generator, "owner")
				spec := team.TaskSpec{Subject: "T", Owner: owner, After: prerequisites.Draw(generator, "after")}
				requireNoFailure(getError(f.CreateTasks(ctx, user, []team.TaskSpec{spec})))
			},
			"set status": func(generator *rapid.T) {
				update(team.TaskPatch{Status: rapid.SampledFrom([]string{"pending", "completed", "completed", "deleted"}).Draw(generator, "status")})
			},
			"set prerequisites": func(generator *rapid.T) { update(team.TaskPatch{After: new(prerequisites.Draw(generator, "after"))}) },
			"claim": func(generator *rapid.T) {
				caller := callers.Draw(generator, "caller")
				expectedID := findLowestOpenID(listTasks(), caller.Name)
				assignment, err := f.ClaimTask(ctx, caller, "")
				if expectedID == "" && errkind.KindOf(err) != errkind.NotFound || expectedID != "" && (err != nil || assignment.Task.ID != expectedID) {
					generator.Fatalf("got %v, %v; expected task %q", assignment, err, expectedID)
				}
			},
		})
		before := encodeLinkedTasks(generator, listTasks())
		teamtest.RequireNoError(t, os.RemoveAll(f.Store().Location().ClaudeDir+"/tasks"))
		if after := encodeLinkedTasks(generator, listTasks()); after != before {
			generator.Fatalf("restored as\n%s\nfrom\n%s", after, before)
		}
	})
}

func findLowestOpenID(tasks []*team.Task, name string) string {
	for _, task := range tasks {
		blocks := func(other *team.Task) bool {
			return other.Status != team.Completed && slices.Contains(task.BlockedBy, other.ID)
		}
		isOpen := task.Owner == name || task.Owner == "" && !slices.Contains(task.Metadata.ExcludedOwners, name)
		if task.Status == team.Pending && isOpen && !slices.ContainsFunc(tasks, blocks) {
			return task.ID
		}
	}
	return ""
}

// encodeLinkedTasks checks that Blocks and BlockedBy agree, and returns tasks as JSON.
func encodeLinkedTasks(generator *rapid.T, tasks []*team.Task) string {
	for _, task := range tasks {
		slices.Sort(task.Blocks)
		for _, other := range tasks {
			if slices.Contains(task.Blocks, other.ID) != slices.Contains(other.BlockedBy, task.ID) {
				generator.Fatalf("tasks %s and %s disagree", task.ID, other.ID)
			}
		}
	}
	data, err := json.Marshal(tasks)
	if err != nil {
		generator.Fatal(err)
	}
	return string(data)
}
