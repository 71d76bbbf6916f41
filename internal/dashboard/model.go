package dashboard

import (
	"context"
	"time"

	tea "charm.land/bubbletea/v2"

	"teams/backends"
	"teams/internal/logging"
	"teams/team/store"
)

// The bounds of the delay in which change notifications are coalesced into one refresh.
const (
	minRefreshDelay = 60 * time.Millisecond
	maxRefreshDelay = time.Second
)

// The messages that the model's commands return.
type (
	// refreshMsg follows a change notification.
	refreshMsg struct{}
	// teamExitedMsg is the result of store.Leases.WaitUntilNotLive.
	teamExitedMsg struct{ err error }
)

// model is the tea.Model. It shows the overview or a detail page, and optionally a form below either.
type model struct {
	ctx           context.Context // of Run; the methods of tea.Model take none
	source        *dataSource
	subscription  *store.Subscription
	hostSizes     <-chan backends.Size // nil unless embedded
	refreshDelay  time.Duration
	isTickPending bool // an elapsedTickMsg will arrive
	watchingExit  bool // a command is blocked in WaitUntilNotLive

	width, height int
	focus         sectionID
	cursors       [sectionCount]cursor
	page          *page
	form          *form
	notice        notice
	action        *runningAction
	frame         string

	quitting       bool
	teamKilled     bool
	selectedMember string // whose pane to open after quitting
}

// notice is the response to the last key.
type notice struct {
	text  string
	style style
}

func newModel(ctx context.Context, source *dataSource, subscription *store.Subscription, hostSizes <-chan backends.Size) *model {
	dashboard := &model{ctx: ctx, source: source, subscription: subscription, hostSizes: hostSizes, refreshDelay: minRefreshDelay}
	if len(source.view.Approvals) == 0 {
		dashboard.focus = membersSection
	}
	return dashboard
}

// Init implements tea.Model.
func (m *model) Init() tea.Cmd {
	return tea.Batch(m.waitForChange(), m.watchTeamExit(), m.scheduleElapsedTick())
}

// Update implements tea.Model. It also renders the frame, because the layout determines
// the scroll offsets and which rows of a page count as displayed.
func (m *model) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	if m.quitting {
		return m, nil
	}
	var command tea.Cmd
	switch message := message.(type) {
	case tea.KeyPressMsg:
		command = m.handleInput(input{key: message.String(), text: message.Text})
	case tea.PasteMsg:
		command = m.handleInput(input{text: message.Content})
	case tea.WindowSizeMsg:
		m.width, m.height = message.Width, message.Height
		command = m.waitForHostResize()
	case refreshMsg:
		m.refresh()
		command = tea.Batch(m.waitForChange(), m.watchTeamExit(), m.scheduleElapsedTick())
	case elapsedTickMsg:
		m.isTickPending = false
		command = m.scheduleElapsedTick()
	case teamExitedMsg:
		command = m.handleTeamExit(message.err)
	case actionResultMsg:
		command = m.finishAction(message)
	default:
		return m, nil
	}
	if m.quitting {
		return m, tea.Quit
	}
	m.frame = m.renderFrame()
	return m, command
}

// View implements tea.Model.
func (m *model) View() tea.View {
	view := tea.NewView(m.frame)
	view.AltScreen = true
	return view
}

func (m *model) isEmbedded() bool { return m.hostSizes != nil }
func (m *model) isReadOnly() bool { return !m.source.caller.IsUser() }

// canModifyTeam reports whether the keys that change the team are enabled.
func (m *model) canModifyTeam() bool { return !m.isReadOnly() && m.source.view.Live }

func (m *model) showError(text string) { m.notice = notice{text, styleError} }

// refresh reloads the team's state. The next delay is ten times the duration of this
// refresh, so that watching a large and busy team leaves most of the CPU to its members.
func (m *model) refresh() {
	start := time.Now()
	if err := m.source.refresh(m.ctx); err != nil {
		m.showError(err.Error())
	}
	m.refreshDelay = min(max(minRefreshDelay, 10*time.Since(start)), maxRefreshDelay)
}

// waitForChange returns a command that sends a refreshMsg, refreshDelay after the next change notification.
func (m *model) waitForChange() tea.Cmd {
	delay := m.refreshDelay
	return func() tea.Msg {
		select {
		case <-m.subscription.C:
		case <-m.ctx.Done():
			return nil
		}
		select {
		case <-time.After(delay):
			return refreshMsg{}
		case <-m.ctx.Done():
			return nil
		}
	}
}

// waitForHostResize returns a command that forwards the next value of Options.Size. It is
// started after each tea.WindowSizeMsg, so that sizes are applied in order.
func (m *model) waitForHostResize() tea.Cmd {
	if !m.isEmbedded() {
		return nil
	}
	return func() tea.Msg {
		select {
		case size := <-m.hostSizes:
			return tea.WindowSizeMsg{Width: size.Width, Height: size.Height}
		case <-m.ctx.Done():
			return nil
		}
	}
}

// watchTeamExit returns a command that detects the simultaneous death of all of the team's
// processes, for which no notification is published. An embedded dashboard is in one of them.
func (m *model) watchTeamExit() tea.Cmd {
	if m.isEmbedded() || m.watchingExit || !m.source.view.Live {
		return nil
	}
	m.watchingExit = true
	leases := m.source.service.Store().Leases()
	return func() tea.Msg { return teamExitedMsg{leases.WaitUntilNotLive(m.ctx)} }
}

// handleTeamExit quits if the team was killed. After an orderly shutdown the final state stays on display.
func (m *model) handleTeamExit(err error) tea.Cmd {
	m.watchingExit = false
	if err != nil {
		logging.DebugOnError(err, "wait for the team to exit")
		return nil // retried after the next refresh
	}
	m.refresh()
	m.teamKilled = !m.source.view.Live && m.source.view.Outcome == nil
	m.quitting = m.teamKilled
	return m.watchTeamExit()
}
