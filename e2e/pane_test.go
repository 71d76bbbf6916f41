package e2e_test

import "strings"

// pane is the tmux pane of one member.
type pane struct {
	*fixture
	id string
}

func (a *mockAgent) getPane() pane {
	a.T.Helper()
	return pane{a.fixture, a.getStatus().Pane}
}

func (p pane) sendKeys(keys ...string) {
	p.T.Helper()
	p.MustRun("tmux", append([]string{"send-keys", "-t", p.id}, keys...)...)
}

// sendKeyUntil repeats key until isDone returns true. description names the condition in the timeout message.
func (p pane) sendKeyUntil(key, description string, isDone func() bool) {
	p.T.Helper()
	p.SendKeyUntil(p.id, key, description, isDone)
}

// containsText reports whether the pane displays text. A no-break space in the pane matches a space.
func (p pane) containsText(text string) bool {
	return strings.Contains(strings.ReplaceAll(p.CapturePane(p.id), "\u00a0", " "), text)
}

func (p pane) waitForText(text string) {
	p.T.Helper()
	p.WaitUntil(text+" in the pane", func() bool { return p.containsText(text) })
}

// submitLine types text, and repeats Enter until isDone returns true.
func (p pane) submitLine(text string, isDone func() bool) {
	p.T.Helper()
	p.sendKeys("C-u") // a busy agent parses an earlier Escape and the next key as one Alt sequence
	p.sendKeys("-l", text)
	p.waitForText(text)
	p.sendKeyUntil("Enter", text+" to take effect", isDone)
}
