package taskgraph

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"teams/team"
)

func newTask(taskID string, status team.TaskStatus, prerequisites ...string) *team.Task {
	return &team.Task{ID: taskID, Status: status, BlockedBy: prerequisites}
}

func TestTaskIsChildOfDeepestPrerequisite(t *testing.T) {
	var actual strings.Builder
	for _, node := range Layout([]*team.Task{
		newTask("10", team.Pending), newTask("1", team.Completed), newTask("2", team.InProgress, "1"),
		newTask("3", team.Pending, "1"), newTask("4", team.Pending, "2", "1"),
	}) {
		fmt.Fprintf(&actual, "%s%s %s %v\n", node.TreePrefix, node.ID, node.Phase, node.IncompletePrerequisites)
	}
	expected := "1 done []\n├ 2 active []\n│ └ 4 blocked [2]\n└ 3 ready []\n10 ready []\n"
	if actual.String() != expected {
		t.Errorf("got\n%sexpected\n%s", &actual, expected)
	}
}

func TestLayoutKeepsTasksWithCyclicOrMissingPrerequisites(t *testing.T) {
	nodes := Layout([]*team.Task{
		newTask("1", team.Pending, "2"), newTask("2", team.Pending, "1"), newTask("3", team.Pending, "3"), newTask("4", team.Pending, "9"),
	})
	if len(nodes) != 4 || nodes[0].Phase != Blocked || nodes[3].Phase != Ready {
		t.Errorf("got %+v", nodes)
	}
}

func TestIndentationOfLongChainIsBounded(t *testing.T) {
	var chain []*team.Task
	for index := range team.MaxTasks {
		chain = append(chain, newTask(strconv.Itoa(index+1), team.Pending, strconv.Itoa(index)))
	}
	last := Layout(chain)[team.MaxTasks-1]
	if last.Depth != team.MaxTasks-1 || len([]rune(last.TreePrefix)) > 2*maxIndentDepth+2 {
		t.Errorf("depth %d, prefix %q", last.Depth, last.TreePrefix)
	}
}
