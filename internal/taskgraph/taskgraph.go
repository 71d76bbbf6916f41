// Package taskgraph lays out a team's task dependency graph as a tree.
package taskgraph

import (
	"cmp"
	"slices"
	"strings"

	"teams/team"
)

// Phase is a task's status, with pending divided into Ready, Blocked and Failed.
type Phase string

// The phases.
const (
	Done    Phase = "done"
	Active  Phase = "active"
	Ready   Phase = "ready"
	Blocked Phase = "blocked"
	Failed  Phase = "failed"
)

// Symbol returns a character that identifies the phase without color.
func (p Phase) Symbol() string {
	switch p {
	case Done:
		return "✓"
	case Active:
		return "●"
	case Failed:
		return "✗"
	case Ready:
		return "○"
	default:
		return "◌"
	}
}

// Node is a task with its position in the tree.
type Node struct {
	*team.Task
	Phase Phase
	// Depth is the length of the longest chain of prerequisites.
	Depth int
	// TreePrefix is the box-drawing text that precedes the task, such as "│ └ ".
	TreePrefix string
	// IncompletePrerequisites holds the IDs in BlockedBy of tasks that are not completed.
	IncompletePrerequisites []string
}

// maxIndentDepth bounds the width of TreePrefix. Deeper tasks share one column, marked with "…".
const maxIndentDepth = 6

type vertex struct {
	Node
	visited  bool
	attached bool // it has a parent; visited and not attached means on the recursion stack
	children []*vertex
}

type tree struct {
	root         vertex
	verticesByID map[string]*vertex
}

// Layout returns tasks in preorder, each as a child of its deepest prerequisite. Other
// programs can write task files, so an edge to a missing task, or one that closes a cycle, is ignored.
func Layout(tasks []*team.Task) []Node {
	tasks = slices.SortedFunc(slices.Values(tasks), func(first, second *team.Task) int {
		return cmp.Or(len(first.ID)-len(second.ID), strings.Compare(first.ID, second.ID))
	})
	vertices := make([]vertex, len(tasks))
	layout := tree{verticesByID: make(map[string]*vertex, len(tasks))}
	for index, task := range tasks {
		vertices[index].Task = task
		layout.verticesByID[task.ID] = &vertices[index]
	}
	for index := range vertices {
		layout.attachVertex(&vertices[index])
	}
	return appendDescendants(make([]Node, 0, len(tasks)), &layout.root, "")
}

// attachVertex attaches the prerequisites of current, and then current below the deepest of them.
func (t *tree) attachVertex(current *vertex) {
	if current.visited {
		return
	}
	current.visited = true
	parent := &t.root
	for _, taskID := range current.BlockedBy {
		prerequisite := t.verticesByID[taskID]
		if prerequisite == nil {
			continue
		}
		if prerequisite.Status != team.Completed {
			current.IncompletePrerequisites = append(current.IncompletePrerequisites, taskID)
		}
		t.attachVertex(prerequisite)
		if prerequisite.attached && prerequisite.Depth+1 >= current.Depth {
			parent = prerequisite
			current.Depth = prerequisite.Depth + 1
		}
	}
	current.Phase = current.computePhase()
	current.attached = true
	parent.children = append(parent.children, current)
}

// appendDescendants appends the descendants of parent in preorder. Each TreePrefix starts with indent.
func appendDescendants(nodes []Node, parent *vertex, indent string) []Node {
	for index, child := range parent.children {
		connector, childIndent := "├ ", "│ "
		switch {
		case child.Depth == 0:
			connector, childIndent = "", ""
		case child.Depth > maxIndentDepth:
			connector, childIndent = "… ", ""
		case index == len(parent.children)-1:
			connector, childIndent = "└ ", "  "
		}
		child.TreePrefix = indent + connector
		nodes = append(nodes, child.Node)
		nodes = appendDescendants(nodes, child, indent+childIndent)
	}
	return nodes
}

func (n Node) computePhase() Phase {
	switch {
	case n.Status == team.Completed:
		return Done
	case n.Status == team.InProgress:
		return Active
	case len(n.IncompletePrerequisites) == 0:
		return Ready
	}
	return Blocked
}
