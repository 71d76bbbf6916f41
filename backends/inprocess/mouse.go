package inprocess

import (
	"fmt"
	"strings"
	"time"

	"teams/backends"
	"teams/backends/inprocess/emulator"
)

// Prefixes of a mouse report in the legacy encoding and in that of mode 1006.
const (
	legacyMousePrefix = "\x1b[M"
	sgrMousePrefix    = "\x1b[<"

	legacyMouseReportLength = len(legacyMousePrefix) + 3
)

// Values and flags of a mouse report's button code.
const (
	buttonLeft        = 0
	buttonNone        = 3
	mouseModifierMask = 4 | 8 | 16
	motionFlag        = 32
	wheelUp           = 64
	wheelDown         = 65
)

const (
	rowsPerWheelStep    = 3
	doubleClickInterval = 400 * time.Millisecond
)

type mouseEvent struct {
	code      int
	x, y      int // zero-based
	isRelease bool
}

// mouseState describes the last button press.
type mouseState struct {
	pressEvent mouseEvent
	pressTime  time.Time
	clickCount int   // 2 for a double click
	dragTarget *pane // the pane that was pressed, until the release; nil for the panel
}

func parseMouseEvent(text string) (event mouseEvent, ok bool) {
	if params, found := strings.CutPrefix(text, sgrMousePrefix); found && strings.ContainsAny(params, "Mm") {
		params = params[:len(params)-1]
		return mouseEvent{
			code:      parseParam(params, 0, 0),
			x:         parseParam(params, 1, 0) - 1,
			y:         parseParam(params, 2, 0) - 1,
			isRelease: strings.HasSuffix(text, "m"),
		}, true
	}
	if !strings.HasPrefix(text, legacyMousePrefix) || len(text) != legacyMouseReportLength {
		return mouseEvent{}, false
	}
	event = mouseEvent{code: int(text[3]) - 32, x: int(text[4]) - 33, y: int(text[5]) - 33}
	if event.code&^mouseModifierMask == buttonNone {
		event.code &= mouseModifierMask
		event.isRelease = true
	}
	return event, true
}

// encodeReport returns the report that a program in modes expects for e, or "".
func (e mouseEvent) encodeReport(modes emulator.Modes) string {
	requiredMode := emulator.MouseClicks
	if e.code&^mouseModifierMask == motionFlag|buttonNone {
		requiredMode = emulator.MouseMotion
	} else if e.code&motionFlag != 0 {
		requiredMode = emulator.MouseDrags
	}
	switch {
	case modes.Mouse < requiredMode:
		return ""
	case modes.MouseSGR:
		finalByte := 'M'
		if e.isRelease {
			finalByte = 'm'
		}
		return fmt.Sprintf("%s%d;%d;%d%c", sgrMousePrefix, e.code, e.x+1, e.y+1, finalByte)
	case e.isRelease:
		e.code |= buttonNone
	}
	return legacyMousePrefix + string([]byte{byte(e.code + 32), byte(min(e.x+33, 255)), byte(min(e.y+33, 255))})
}

func (m *mouseState) recordPress(event mouseEvent) {
	if event != m.pressEvent || time.Since(m.pressTime) > doubleClickInterval {
		m.clickCount = 0
	}
	*m = mouseState{pressEvent: event, pressTime: time.Now(), clickCount: m.clickCount%3 + 1}
}

// handleMouse forwards event to a member that has enabled mouse reports. For any other
// member it does what the host terminal would: scroll, select and copy.
func (s *session) handleMouse(event mouseEvent) {
	paneSize := s.getPaneSize()
	visible := s.visiblePane.Load()
	button := event.code &^ mouseModifierMask
	isPress := button < buttonNone && !event.isRelease
	if isPress {
		s.mouse.recordPress(event)
		if event.y < paneSize.Height {
			s.mouse.dragTarget = visible
			s.panel.focused = false
		}
	}
	isDragging := visible != nil && s.mouse.dragTarget == visible
	if event.isRelease {
		s.mouse.dragTarget = nil
	}
	if event.y >= paneSize.Height && !isDragging {
		if isPress && button == buttonLeft {
			s.switchToMember(s.panel.findMemberAt(s.size, event.x, event.y-paneSize.Height))
		}
		return
	}
	if event.isRelease && !isDragging {
		return
	}
	if modes := visible.getModes(); modes.Mouse != 0 && !visible.hasExited() {
		event.x = max(min(event.x, paneSize.Width-1), 0)
		event.y = max(min(event.y, paneSize.Height-1), 0)
		visible.sendInput(event.encodeReport(modes))
		return
	}
	switch {
	case button == wheelUp:
		s.scrollBy(-rowsPerWheelStep)
	case button == wheelDown:
		s.scrollBy(rowsPerWheelStep)
	case isDragging && button&^motionFlag == buttonLeft:
		s.handleDrag(event, paneSize)
	}
}

// scrollBy scrolls the viewport down by rowCount, which may be negative. A full-screen
// program has no scrollback and gets arrow keys, as terminals send for the wheel.
func (s *session) scrollBy(rowCount int) {
	visible := s.visiblePane.Load()
	visible.withScreen(func(screen *emulator.Terminal) {
		if !screen.IsAlternateScreen() {
			s.viewport.scrollBy(screen, rowCount)
			return
		}
		if screen.Modes.Mouse != 0 {
			return
		}
		prefix := "\x1b["
		if screen.Modes.ApplicationCursorKeys {
			prefix = "\x1bO"
		}
		if rowCount < 0 {
			visible.sendInput(strings.Repeat(prefix+"A", -rowCount))
		} else {
			visible.sendInput(strings.Repeat(prefix+"B", rowCount))
		}
	})
}

// handleDrag selects text with the left button, and copies it on release.
func (s *session) handleDrag(event mouseEvent, paneSize backends.Size) {
	s.visiblePane.Load().withScreen(func(screen *emulator.Terminal) {
		view := &s.viewport
		isMotion := event.code&motionFlag != 0
		if isMotion && event.y >= paneSize.Height {
			view.scrollBy(screen, 1)
		} else if isMotion && event.y == 0 && s.mouse.pressEvent.y > 0 {
			view.scrollBy(screen, -1)
		}
		position := emulator.Point{X: event.x, Y: view.resolveTopRow(screen) + min(event.y, paneSize.Height-1)}
		switch {
		case isMotion:
			view.selectionHead = position
			view.hasSelection = true
		case !event.isRelease:
			view.startSelection(screen, position, s.mouse.clickCount)
		case view.hasSelection:
			if text := screen.Text(view.getSelectionRange()); text != "" {
				view.selectionCopied = true
				trySend(s.events, serverEvent{Clipboard: text})
			}
		}
	})
}
