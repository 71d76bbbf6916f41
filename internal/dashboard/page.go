package dashboard

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"teams/internal/numfmt"
	"teams/internal/taskgraph"
	"teams/team"
)

// page is a scrollable detail view. Its text is immutable, so the user answers exactly the
// request that was displayed.
type page struct {
	title         string
	blocks        []labeledText
	member        string                // the member that it refers to, or ""
	approval      *team.ApprovalRequest // set if it shows a pending request
	unreadMessage *team.Message         // set if it shows an unread message
	taskID        string                // the task that it shows, or ""
	isDiff        bool

	rows           []string // blocks, wrapped to width
	width          int
	scrollOffset   int
	visibleCount   int
	displayedCount int  // the length of the longest prefix of rows that has been displayed
	fullyDisplayed bool // every row has been displayed, at this width or an earlier one
}

// labeledText is omitted from a page if its text is empty.
type labeledText struct{ label, text string }

func newApprovalPage(request team.ApprovalRequest) *page {
	return &page{
		title:  renderApprovalTitle(request),
		blocks: []labeledText{{text: formatApprovalText(request)}, {"Always allow for this team (A) adds", strings.Join(request.Rules, "\n")}},
		member: request.Member, approval: &request,
	}
}

func newUnreadMessagePage(message team.Message) *page {
	return &page{
		title: styleBold.renderUntrusted(message.From + " → " + team.User), blocks: []labeledText{{text: message.Text}},
		member: message.From, unreadMessage: &message,
	}
}

func newEventPage(event team.Event) *page {
	if event.Message == nil {
		blocks := []labeledText{{text: event.Text}}
		if event.Approval != nil {
			blocks = append(blocks, labeledText{summarizeApproval(*event.Approval), formatApprovalText(*event.Approval)})
		}
		return &page{title: styleBold.render(event.String()), blocks: blocks, member: event.Member}
	}
	member := event.By
	if member == team.User || member == team.System {
		member = event.Member
	}
	title := styleBold.renderUntrusted(event.By + " → " + event.Member + " at " + formatTimestamp(event.At))
	return &page{title: title, blocks: []labeledText{{text: event.Message.Text}}, member: member}
}

func newMemberPage(member team.MemberView) *page {
	var properties strings.Builder
	for _, property := range []labeledText{
		{"agent", string(member.Agent)},
		{"directory", member.Dir},
		{"pane", string(member.Pane)},
		{"permission mode", string(member.Permission)},
		{"helper of", member.Parent},
		{"last active", formatTimestamp(member.LastActiveAt)},
		{"cost", numfmt.FormatUSD(member.Tokens.CostUSD)},
		{"tokens", formatUsage(member.Tokens)},
		{"inbox", numfmt.Pluralize(member.UnreadCount, "undelivered message")},
	} {
		if property.text != "" {
			properties.WriteString(property.label + ": " + property.text + "\n")
		}
	}
	return &page{
		title:  joinFields(styleBold.render(member.Name), renderState(member.State)),
		blocks: []labeledText{{"Reason", describeState(member)}, {"Task", member.Label().Task}, {"Properties", properties.String()}},
		member: member.Name,
	}
}

func newTaskPage(node taskgraph.Node) *page {
	return &page{
		title: joinFields(styleBold.renderUntrusted("Task #"+node.ID), string(node.Phase), sanitizeLine(node.Owner)),
		blocks: []labeledText{
			{"Subject", node.Subject},
			{"Description", node.Description},
			{"Prerequisites", formatTaskIDs(node.BlockedBy)},
			{"Waits for", formatTaskIDs(node.IncompletePrerequisites)},
			{"Check", node.Metadata.Check},
			{"Result", node.Metadata.Result},
		},
		member: node.Owner, taskID: node.ID,
	}
}

const navigationHelp = `tab, shift+tab     next or previous section
↑ ↓, j k           move; also space, b, pgup, pgdown, home and end
enter              open a member's pane, or the details of any other row
i                  open the details of the selected row
!                  open the first question or unread message
o                  open the pane of the member that the row refers to
d                  show the changes of the selected task or member
D                  show the team's changes
esc, q             back, or quit`

const actionHelp = `m                  send a message to a member
a                  add a task
y                  allow or answer a question, once all of it has been shown
A                  always allow for this team, by the rule that the question shows
n                  deny a question, with an optional comment`

func newHelpPage(readOnly bool) *page {
	return &page{title: styleBold.render("Keys"), blocks: []labeledText{{"Look", navigationHelp}, {"Act", includeIf(!readOnly, actionHelp)}}}
}

// render returns the title and the visible rows, and records those rows as displayed.
func (p *page) render(width, height int) []string {
	if width != p.width {
		p.wrapBlocks(width)
	}
	p.visibleCount = clampIndex(height-1, len(p.rows))
	p.scrollOffset = clampIndex(p.scrollOffset, len(p.rows)-p.visibleCount)
	end := p.scrollOffset + p.visibleCount
	if p.scrollOffset <= p.displayedCount {
		p.displayedCount = max(p.displayedCount, end)
	}
	if p.displayedCount == len(p.rows) {
		p.fullyDisplayed = true
	}
	heading := renderHeading(p.title, formatVisibleRange(p.scrollOffset, p.visibleCount, len(p.rows)), true, width)
	return append([]string{heading}, p.rows[p.scrollOffset:end]...)
}

// wrapBlocks rebuilds the rows for width, and scrolls to the top.
func (p *page) wrapBlocks(width int) {
	p.width = width
	p.rows = nil
	p.scrollOffset = 0
	p.displayedCount = 0
	for _, block := range p.blocks {
		if block.label != "" && block.text != "" {
			p.rows = append(p.rows, styleBold.render(block.label))
		}
		renderBlock := renderQuotedBlock
		if p.isDiff {
			renderBlock = renderDiff
		}
		p.rows = append(p.rows, renderBlock(block.text, width)...)
	}
}

func (p *page) scroll(key string) {
	p.scrollOffset += getScrollDelta(key, p.visibleCount, len(p.rows))
}

func (m *model) handlePageKey(key string) tea.Cmd {
	switch {
	case key == "esc" || key == "q":
		return m.closePage()
	case (key == "y" || key == "n") && m.page.approval != nil && !m.isReadOnly():
		return m.answerApproval(*m.page.approval, team.ApprovalResponse{Allow: key == "y"})
	case key == "A" && m.page.approval != nil && len(m.page.approval.Rules) > 0 && !m.isReadOnly():
		return m.answerApproval(*m.page.approval, team.ApprovalResponse{Allow: true, Always: true})
	}
	m.page.scroll(key)
	return nil
}

// closePage returns to the overview, and acknowledges an unread message that was fully displayed.
func (m *model) closePage() tea.Cmd {
	closed := m.page
	m.page = nil
	if closed.unreadMessage == nil || !closed.fullyDisplayed || !m.canModifyTeam() {
		return nil
	}
	return m.startAction(m.source.newAckAction(*closed.unreadMessage))
}

// answerApproval allows request or opens a form for the response. It allows nothing that was not fully displayed.
func (m *model) answerApproval(request team.ApprovalRequest, response team.ApprovalResponse) tea.Cmd {
	switch {
	case !m.source.isApprovalPending(request.ID):
		m.showError("This question is closed: it has been answered, or its member has stopped.")
	case !response.Allow:
		m.form = m.source.newDenyForm(request)
	case !m.page.fullyDisplayed:
		m.page.scrollOffset = m.page.displayedCount
		m.showError("Not allowed yet: read the rest first. Space scrolls down.")
	case len(request.Prompts) > 0:
		m.form = m.source.newReplyForm(request)
	default:
		return m.startAction(m.source.newAnswerAction(request, response))
	}
	return nil
}
