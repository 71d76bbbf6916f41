package inprocess

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"teams/backends/inprocess/emulator"
	"teams/internal/sanitize"
)

const (
	// frameInterval is the minimum time between frames. For echoWindow after user
	// input it is echoFrameInterval, so that the echo is not delayed.
	frameInterval     = 16 * time.Millisecond
	echoFrameInterval = time.Millisecond
	echoWindow        = 50 * time.Millisecond
	// syncUpdateTimeout is how long a member's incomplete synchronized update may delay a frame.
	syncUpdateTimeout = 150 * time.Millisecond
)

// renderer draws the visible member's screen and the panel on the host terminal. It
// holds no lock while it writes, so a slow terminal delays neither input nor members.
type renderer struct {
	*session
	needsFullRedraw bool // the host terminal's contents are unknown; guarded by mu

	drawnFrame, nextFrame []emulator.Row
	drawnPane             *pane
	drawnCursor           cursor
	hostModes             emulator.Modes
	syncWaitStart         time.Time
}

type cursor struct {
	x, y    int
	visible bool
}

// runLoop renders frames and forwards events until ctx is done.
func (r *renderer) runLoop(ctx context.Context) {
	var buffer []byte
	var lastFrameTime time.Time
	for {
		var delay time.Duration
		r.withLock(func() {
			interval := frameInterval
			if time.Since(r.lastInputTime) < echoWindow {
				interval = echoFrameInterval
			}
			delay = time.Until(lastFrameTime.Add(interval))
			if delay <= 0 {
				buffer, delay = r.appendFrame(buffer)
			}
		})
		if len(buffer) > 0 {
			lastFrameTime = time.Now()
			r.sendEvent(serverEvent{Output: buffer})
			buffer = buffer[:0]
		}
		var retryTimer <-chan time.Time
		if delay > 0 {
			retryTimer = time.After(delay)
		}
		select {
		case <-r.renderRequests:
		case <-retryTimer:
		case event := <-r.events:
			r.sendEvent(event)
		case <-ctx.Done():
			return
		}
	}
}

// appendFrame appends the output that updates the host terminal. If the member is in a
// synchronized update, it returns the remaining time to wait for that instead.
func (r *renderer) appendFrame(buffer []byte) ([]byte, time.Duration) {
	if r.needsFullRedraw || len(r.drawnFrame) != r.size.Height {
		r.drawnFrame = make([]emulator.Row, r.size.Height)
		r.nextFrame = make([]emulator.Row, r.size.Height)
		r.needsFullRedraw = false
		r.drawnPane = nil
		r.drawnCursor = cursor{}
		buffer = append(buffer, "\x1b[?25l\x1b[m\x1b[2J"...)
	}
	visible := r.visiblePane.Load()
	paneHeight := r.getPaneSize().Height
	for y := range r.nextFrame {
		r.nextFrame[y].Cells = r.nextFrame[y].Cells[:0]
	}
	var (
		modes      emulator.Modes
		nextCursor cursor
		delay      time.Duration
		rowsBelow  int
	)
	visible.withScreen(func(screen *emulator.Terminal) {
		modes = screen.Modes
		delay = r.updateSyncWait(modes.SynchronizedUpdate && visible == r.drawnPane)
		if delay > 0 {
			return
		}
		r.viewport.drawRows(r.nextFrame[:paneHeight], screen)
		rowsBelow = screen.TopRowNumber() - r.viewport.resolveTopRow(screen)
		nextCursor.x, nextCursor.y = screen.Cursor()
	})
	if delay > 0 {
		return buffer, delay
	}
	nextCursor.visible = !modes.CursorHidden && rowsBelow == 0 && !r.panel.focused && !visible.hasExited()
	r.drawnPane = visible
	r.panel.drawRows(r.nextFrame[paneHeight:], r.size, r.formatStatus(rowsBelow))

	if r.ownCapabilities.GetReply(emulator.QueryKittyFlags) == "" {
		modes.KittyFlags = 0
	}
	modes.Title = cmp.Or(modes.Title, sanitize.Line(r.panel.selectedName, maxNameWidth))
	buffer = r.appendModeChanges(buffer, modes)
	return r.appendDiff(buffer, nextCursor), 0
}

// updateSyncWait returns the remaining time to wait for the end of a member's synchronized update.
func (r *renderer) updateSyncWait(isUpdating bool) time.Duration {
	if isUpdating && r.syncWaitStart.IsZero() {
		r.syncWaitStart = time.Now()
	}
	if remaining := time.Until(r.syncWaitStart.Add(syncUpdateTimeout)); isUpdating && remaining > 0 {
		return remaining
	}
	r.syncWaitStart = time.Time{}
	return 0
}

// formatStatus returns the status text of the panel's separator, or "".
func (r *renderer) formatStatus(rowsBelow int) string {
	switch {
	case r.viewport.selectionCopied:
		return "copied"
	case rowsBelow > 0:
		return fmt.Sprintf("%d rows below", rowsBelow)
	case r.drawnPane.hasExited():
		return sanitize.Line(r.panel.selectedName, maxNameWidth) + " is not running"
	}
	return ""
}

// appendDiff appends the difference between drawnFrame and nextFrame as one synchronized update.
func (r *renderer) appendDiff(buffer []byte, nextCursor cursor) []byte {
	rowsEqual := func(first, second emulator.Row) bool { return slices.Equal(first.Cells, second.Cells) }
	if nextCursor == r.drawnCursor && slices.EqualFunc(r.drawnFrame, r.nextFrame, rowsEqual) {
		return buffer
	}
	buffer = append(buffer, "\x1b[?2026h\x1b[?25l"...)
	for y := range r.nextFrame {
		if !rowsEqual(r.drawnFrame[y], r.nextFrame[y]) {
			buffer = appendRowDiff(buffer, y, r.size.Width, r.drawnFrame[y].Cells, r.nextFrame[y].Cells)
		}
	}
	// A hidden cursor is positioned too, because input methods open their window at it.
	buffer = fmt.Appendf(buffer, "\x1b[%d;%dH", nextCursor.y+1, nextCursor.x+1)
	if nextCursor.visible {
		buffer = append(buffer, "\x1b[?25h"...)
	}
	r.drawnFrame, r.nextFrame = r.nextFrame, r.drawnFrame
	r.drawnCursor = nextCursor
	return append(buffer, "\x1b[?2026l"...)
}

// appendRowDiff redraws row y from its first changed cell. After a character of
// ambiguous width, it positions the cursor explicitly.
func appendRowDiff(buffer []byte, y, width int, oldCells, newCells []emulator.Cell) []byte {
	x := 0
	for x < min(len(oldCells), len(newCells)) && oldCells[x] == newCells[x] {
		x++
	}
	if x > 0 && x < len(newCells) && newCells[x].Width() == 0 {
		x--
	}
	buffer = fmt.Appendf(buffer, "\x1b[%d;%dH", y+1, x+1)
	var currentStyle, defaultStyle emulator.Style
	for ; x < len(newCells); x += max(newCells[x].Width(), 1) {
		cell := newCells[x]
		buffer = cell.Style.AppendTransition(buffer, currentStyle)
		currentStyle = cell.Style
		if !cell.HasAmbiguousWidth() {
			buffer = cell.AppendText(buffer)
			continue
		}
		buffer = fmt.Appendf(buffer, "\x1b[%dX", cell.Width())
		buffer = cell.AppendText(buffer)
		buffer = fmt.Appendf(buffer, "\x1b[%dG", x+cell.Width()+1)
	}
	buffer = defaultStyle.AppendTransition(buffer, currentStyle)
	if len(newCells) < width {
		buffer = append(buffer, "\x1b[K"...)
	}
	return buffer
}
