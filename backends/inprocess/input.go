package inprocess

import (
	"iter"
	"strings"
	"time"

	"teams/backends/inprocess/emulator"
)

// handleTokens handles the tokens that are bound to the backend, and forwards the rest to the visible member.
func (s *session) handleTokens(tokens iter.Seq[token]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastInputTime = time.Now()
	defer s.requestRender()
	for token := range tokens {
		switch text := token.text; {
		case s.taskViewRequested:
			s.pendingInput += text
		case token.pasted:
			s.pasteTarget.sendInput(text)
		case text == pasteStart, text == pasteEnd:
			if text == pasteStart {
				s.pasteTarget = s.focusVisiblePane()
			}
			if s.pasteTarget.getModes().BracketedPaste {
				s.pasteTarget.sendInput(text)
			}
		case text == focusIn, text == focusOut:
			s.visiblePane.Load().reportFocus(text == focusIn)
		default:
			if event, isMouse := parseMouseEvent(text); isMouse {
				s.handleMouse(event)
			} else if !s.tryHandleReply(text) {
				s.handleKey(text)
			}
		}
	}
}

// focusVisiblePane moves the focus from the panel to the visible pane, resets the viewport, and returns that pane.
func (s *session) focusVisiblePane() *pane {
	s.panel.focused = false
	s.viewport = viewport{}
	return s.visiblePane.Load()
}

// tryHandleReply consumes text, and returns true, if it is the host terminal's reply to
// a query. Members get their replies from their emulators.
func (s *session) tryHandleReply(text string) bool {
	knownScheme := s.capabilities.GetReply(emulator.QueryColorScheme)
	s.ownCapabilities.RecordReply(text)
	kind := s.capabilities.RecordReply(text)
	switch {
	case kind == "":
		return strings.HasPrefix(text, "\x1b[?") // a late reply to a query of the task view
	case kind == emulator.QueryColorScheme && text != knownScheme:
		s.colorSchemeChanged = true
		s.queueOutput(emulator.CapabilityQueries)
	case kind == emulator.QueryPrimaryAttributes && s.colorSchemeChanged:
		s.colorSchemeChanged = false
		for _, recipient := range s.panes {
			if recipient.getModes().ColorSchemeReports {
				recipient.sendInput(knownScheme)
			}
		}
	}
	return true
}

func (s *session) handleKey(text string) {
	pressed, isRelease := parseKey(text)
	if action := s.findKeyAction(pressed); action != nil {
		if !isRelease {
			action()
		}
		return
	}
	if isRelease || pressed.code == keyModifier {
		s.visiblePane.Load().sendInput(text)
		return
	}
	target := s.focusVisiblePane()
	target.sendInput(text)
	if pressed == (key{'z', modifierCtrl}) {
		target.scheduleContinue()
	}
}

// findKeyAction returns the action that is bound to pressed, or nil.
func (s *session) findKeyAction(pressed key) func() {
	switch pressed {
	case key{keyUp, modifierShift}:
		return func() { s.switchToMember(s.panel.findNeighbor(s.panel.selectedName, -1)) }
	case key{keyDown, modifierShift}:
		return func() { s.switchToMember(s.panel.findNeighbor(s.panel.selectedName, 1)) }
	case key{']', modifierCtrl}:
		return s.panel.toggleFocus
	}
	if s.panel.focused {
		return s.findPanelAction(pressed)
	}
	return nil
}

// findPanelAction returns the action that is bound to pressed while the panel has the focus, or nil.
func (s *session) findPanelAction(pressed key) func() {
	pageRows := max(s.getPaneSize().Height-1, 1)
	switch pressed {
	case key{code: keyUp}:
		return func() { s.panel.moveCursor(-1) }
	case key{code: keyDown}:
		return func() { s.panel.moveCursor(1) }
	case key{code: keyPageUp}:
		return func() { s.scrollBy(-pageRows) }
	case key{code: keyPageDown}:
		return func() { s.scrollBy(pageRows) }
	case key{code: keyEnter}:
		return func() { s.switchToMember(s.panel.cursorName) }
	case key{code: keyEscape}:
		return func() { s.focusVisiblePane() }
	case key{code: 'x'}:
		return func() { s.requestStop(s.panel.cursorName) }
	case key{code: 'd'}:
		return s.detach
	case key{code: 't'}:
		return s.requestTaskView
	}
	return nil
}

func (s *session) requestStop(name string) {
	if s.options.OnStop != nil && s.panel.findIndex(name) >= 0 {
		go s.runWithRecover(func() { s.options.OnStop(name) })
	}
}

func (s *session) requestTaskView() {
	s.taskViewRequested = s.options.RunTaskView != nil
	s.panel.focused = false
}

func (s *session) switchToMember(name string) {
	s.selectMember(name)
	s.focusVisiblePane()
}
