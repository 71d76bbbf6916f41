package dashboard

import (
	"fmt"
	"slices"
	"strconv"

	"teams/internal/numfmt"
	"teams/internal/taskgraph"
	"teams/team"
)

// sectionID identifies a section of the overview. The constants are in display order.
type sectionID int

const (
	inboxSection sectionID = iota
	membersSection
	tasksSection
	messagesSection

	sectionCount = 4
)

// minSplitTokensWidth is the width from which the member table has a column for each kind of token.
const minSplitTokensWidth = 110

// section is a list whose rows are rendered on demand.
type section struct {
	title         string
	columnHeaders []string // zero or one line
	rowCount      int
	defaultIndex  int // the row that is selected until the user moves the cursor
	renderRows    func(start, end int) []string
	getRowKey     func(index int) string
	newPage       func(index int) *page
}

func (m *model) buildSection(id sectionID) section {
	width := m.width - gutterWidth
	switch id {
	case inboxSection:
		return m.source.buildInboxSection()
	case membersSection:
		return m.source.buildMembersSection(width)
	case tasksSection:
		return m.source.buildTasksSection(width)
	default:
		return m.source.buildMessagesSection()
	}
}

// buildInboxSection lists the pending approval requests, then the user's unread messages.
func (s *dataSource) buildInboxSection() section {
	requests := s.view.Approvals
	messages := s.unreadMessages
	return section{
		title: joinFields(
			styleAlert.render("For you"),
			includeIf(len(requests) > 0, numfmt.Pluralize(len(requests), "question")),
			includeIf(len(messages) > 0, numfmt.Pluralize(len(messages), "unread message")),
			styleBold.render("!")+styleFaint.render(" opens the first"),
		),
		rowCount: len(requests) + len(messages),
		renderRows: func(start, end int) []string {
			var rows []string
			for index := start; index < end; index++ {
				if index < len(requests) {
					rows = append(rows, styleAlert.render(summarizeApproval(requests[index])+":")+" "+sanitizeLine(requests[index].Text))
					continue
				}
				message := messages[index-len(requests)]
				rows = append(rows, styleBold.renderUntrusted(message.From+":")+" "+sanitizeLine(message.Text))
			}
			return rows
		},
		getRowKey: func(index int) string {
			if index < len(requests) {
				return requests[index].ID
			}
			return messages[index-len(requests)].ID
		},
		newPage: func(index int) *page {
			if index < len(requests) {
				return newApprovalPage(requests[index])
			}
			return newUnreadMessagePage(messages[index-len(requests)])
		},
	}
}

func (s *dataSource) buildMembersSection(width int) section {
	members := s.view.Members
	countsByState := map[team.State]int{}
	for _, member := range members {
		countsByState[member.State]++
	}
	titleFields := []string{styleBold.render("Members")}
	states := []team.State{team.Waiting, team.Failed, team.Retrying, team.Working, team.Idle, team.Suspended, team.Starting, team.Stopped}
	for _, state := range states {
		if count := countsByState[state]; count > 0 {
			titleFields = append(titleFields, fmt.Sprintf("%d %s", count, state))
		}
	}
	options := memberTableOptions{showLastActive: true, showActivity: true, showDetail: true, splitTokens: width >= minSplitTokensWidth}
	header, lines := renderMemberTable(s.view, options, width)
	return section{
		title:         joinFields(titleFields...),
		columnHeaders: []string{header},
		rowCount:      len(members),
		renderRows:    func(start, end int) []string { return lines[start:end] },
		getRowKey:     func(index int) string { return members[index].Name },
		newPage:       func(index int) *page { return newMemberPage(members[index]) },
	}
}

func (s *dataSource) buildTasksSection(width int) section {
	nodes := s.taskNodes
	defaultIndex := slices.IndexFunc(nodes, func(node taskgraph.Node) bool { return node.Phase == taskgraph.Active })
	if defaultIndex < 0 {
		defaultIndex = slices.IndexFunc(nodes, func(node taskgraph.Node) bool { return node.Phase != taskgraph.Done })
	}
	counts := s.view.Tasks
	counts.Pending = 0 // omitted to shorten the title; the progress bar shows it
	return section{
		title:        styleBold.render("Tasks") + " " + renderProgressBar(counts, clampIndex(width/6, 30)) + formatTaskCounts(counts),
		rowCount:     len(nodes),
		defaultIndex: max(defaultIndex, 0),
		renderRows: func(start, end int) []string {
			var rows [][]string
			for _, node := range nodes[start:end] {
				rows = append(rows, renderTaskCells(node))
			}
			_, lines := renderTable([]column{{minWidth: 20}, {minWidth: 8}, {minWidth: 12}}, rows, width)
			return lines
		},
		getRowKey: func(index int) string { return nodes[index].ID },
		newPage:   func(index int) *page { return newTaskPage(nodes[index]) },
	}
}

func renderTaskCells(node taskgraph.Node) []string {
	symbol := node.Phase.Symbol()
	subject := sanitizeLine("#" + node.ID + " " + node.Subject)
	status := string(node.Phase)
	switch node.Phase {
	case taskgraph.Done:
		symbol = styleSuccess.render(symbol)
		subject = styleFaint.render(subject)
	case taskgraph.Active:
		symbol = styleActive.render(symbol)
		subject = styleBold.render(subject)
		status = "in progress"
	case taskgraph.Failed:
		status = "failed: " + node.Metadata.Failure.Reason
	case taskgraph.Blocked:
		status = "waits for " + formatTaskIDs(node.IncompletePrerequisites)
	case taskgraph.Ready:
	}
	return []string{styleFaint.render(node.TreePrefix) + symbol + " " + subject, sanitizeLine(node.Owner), styleFaint.renderUntrusted(status)}
}

func (s *dataSource) buildMessagesSection() section {
	events := s.recentEvents
	evictedCount := s.evictedEventCount
	return section{
		title:        styleBold.render("Messages") + includeIf(len(events) == 0, " none yet"),
		rowCount:     len(events),
		defaultIndex: len(events) - 1,
		renderRows: func(start, end int) []string {
			var rows []string
			for _, event := range events[start:end] {
				rows = append(rows, styleFaint.render(formatTimestamp(event.At))+" "+renderEvent(event))
			}
			return rows
		},
		getRowKey: func(index int) string { return strconv.Itoa(evictedCount + index) },
		newPage:   func(index int) *page { return newEventPage(events[index]) },
	}
}

func renderEvent(event team.Event) string {
	if event.Message == nil {
		return styleFaint.render(event.String())
	}
	addressStyle := styleBold
	if event.Member == team.User {
		addressStyle = styleAlert
	}
	return addressStyle.renderUntrusted(event.By+" → "+event.Member+":") + " " + sanitizeLine(event.Message.Text)
}
