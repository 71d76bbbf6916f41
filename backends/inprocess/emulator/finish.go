package emulator

import "slices"

// Finish prepares the screen for display after its program has exited. If the program
// left the alternate screen just before it exited, that screen's last frame is inserted
// into the main screen at the point of the switch, above the program's final output.
func (t *Terminal) Finish() {
	t.Modes = Modes{Title: t.Modes.Title}
	lastFrame := trimBlankRows(t.alternate.rows, 0)
	if t.IsAlternateScreen() || len(lastFrame) == 0 || t.TopRowNumber()-t.alternateExitRow > t.height {
		return
	}
	insertIndex := min(max(t.alternateExitRow-t.TopRowNumber(), 0), t.height)
	rows := slices.Concat(t.main.rows[:insertIndex], lastFrame, t.main.rows[insertIndex:])
	t.setMainRows(trimBlankRows(rows, 0), t.height)
	t.alternate.rows = make([]Row, t.height)
}
