package report

import (
	"fmt"
	"image"
	"slices"

	"github.com/charmbracelet/x/ansi"

	"teams/internal/sanitize"
	"teams/internal/taskgraph"
)

// The dimensions of the task graph, in pixels.
const (
	nodeWidth   = 190
	nodeHeight  = 44
	columnPitch = 230
	rowPitch    = 56
)

const (
	maxLabelWidth = 24  // in monospace cells
	maxGraphNodes = 150 // a larger graph is illegible
)

// svgGraph is the geometry of the task graph. It has no Nodes if NodeCount exceeds maxGraphNodes.
type svgGraph struct {
	NodeCount             int
	Width, Height         int
	NodeWidth, NodeHeight int
	Nodes                 []svgNode
	EdgePaths             []string // SVG path data
}

type svgNode struct {
	Position          image.Point
	Phase             taskgraph.Phase
	Subject           string
	Label, StatusText string
}

// layOutGraph positions the tasks that have or are a prerequisite, in one column for each depth.
func layOutGraph(tasks []Task) svgGraph {
	connected := map[string]bool{}
	for _, task := range tasks {
		for _, prerequisiteID := range task.After {
			connected[prerequisiteID] = true
			connected[task.ID] = true
		}
	}
	tasks = slices.DeleteFunc(slices.Clone(tasks), func(task Task) bool { return !connected[task.ID] })
	graph := svgGraph{NodeCount: len(tasks), NodeWidth: nodeWidth, NodeHeight: nodeHeight}
	if len(tasks) > maxGraphNodes {
		return graph
	}
	positions := map[string]image.Point{}
	row := 0
	for index, task := range tasks {
		// In preorder a task's first dependent follows it, and shares its row.
		if index > 0 && task.node.Depth <= tasks[index-1].node.Depth {
			row++
		}
		position := image.Pt(task.node.Depth*columnPitch+1, row*rowPitch+1)
		positions[task.ID] = position
		phase := task.node.Phase
		graph.Nodes = append(graph.Nodes, svgNode{
			Position: position, Phase: phase, Subject: task.Subject,
			Label:      truncateLabel("#" + task.ID + " " + task.Subject),
			StatusText: truncateLabel(phase.Symbol() + " " + string(phase) + " " + task.Owner),
		})
		graph.Width = max(graph.Width, position.X+nodeWidth+1)
	}
	graph.Height = (row + 1) * rowPitch
	for _, task := range tasks {
		for _, prerequisiteID := range task.After {
			if source, found := positions[prerequisiteID]; found {
				graph.EdgePaths = append(graph.EdgePaths, formatEdgePath(source, positions[task.ID]))
			}
		}
	}
	return graph
}

// formatEdgePath returns a curve from the right side of the node at source to the left side of the node at target.
func formatEdgePath(source, target image.Point) string {
	const controlOffset = (columnPitch - nodeWidth) / 2
	y := source.Y + nodeHeight/2
	path := fmt.Sprintf("M%d %d", source.X+nodeWidth, y)
	if target.X-source.X > columnPitch {
		// An edge that skips a column runs between two rows, so that it crosses no node.
		path += fmt.Sprintf(" c%d 0 %[1]d %d %d %[2]d H%[4]d", controlOffset, rowPitch/2, 2*controlOffset, target.X-2*controlOffset)
		y += rowPitch / 2
	}
	return path + fmt.Sprintf(" C%d %d %[1]d %[3]d %d %[3]d", target.X-controlOffset, y, target.Y+nodeHeight/2, target.X)
}

func truncateLabel(text string) string {
	return ansi.Truncate(sanitize.Line(text, 2*maxLabelWidth), maxLabelWidth, "…")
}
