package dashboard

import (
	"context"

	tea "charm.land/bubbletea/v2"
)

// action modifies the team, and returns a confirmation for the user. It runs outside the
// event loop, because a hook can take a long time.
type action func(ctx context.Context) (confirmation string, err error)

// actionResultMsg carries the results of an action.
type actionResultMsg struct {
	confirmation string
	err          error
}

// runningAction is the single action in progress.
type runningAction struct {
	cancel      context.CancelFunc
	done        chan struct{}
	queuedInput []input
	resultPage  *page // opened if the action succeeds
}

// handleInput cancels the action on Ctrl+C, and queues any other input until it has finished.
func (a *runningAction) handleInput(event input) {
	if event.key == "ctrl+c" {
		a.cancel()
		return
	}
	a.queuedInput = append(a.queuedInput, event)
}

// startAction runs operation in its own goroutine, not in the returned command: Bubble Tea
// discards commands at shutdown, and abortAction must be able to wait for the operation.
func (m *model) startAction(operation action) tea.Cmd {
	ctx, cancel := context.WithCancel(m.ctx)
	done := make(chan struct{})
	m.action = &runningAction{cancel: cancel, done: done}
	var result actionResultMsg
	go func() {
		defer close(done)
		defer cancel()
		result.confirmation, result.err = operation(ctx)
	}()
	return func() tea.Msg {
		<-done
		return result
	}
}

// finishAction shows result and replays the queued input. After an error it discards that
// input and leaves the form open, so that the form's text is not lost.
func (m *model) finishAction(result actionResultMsg) tea.Cmd {
	queuedInput := m.action.queuedInput
	resultPage := m.action.resultPage
	m.action = nil
	if result.err != nil {
		m.showError(result.err.Error())
		return nil
	}
	m.form = nil
	m.page = resultPage
	m.notice = notice{result.confirmation, styleBold}
	m.refresh()
	var commands []tea.Cmd
	for _, event := range queuedInput {
		if m.quitting {
			break
		}
		commands = append(commands, m.handleInput(event))
	}
	return tea.Batch(commands...)
}

// abortAction cancels the running action and waits for it, so that the process does not exit during a write.
func (m *model) abortAction() {
	if m.action != nil {
		m.action.cancel()
		<-m.action.done
	}
}
