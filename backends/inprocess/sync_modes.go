package inprocess

import (
	"cmp"
	"fmt"

	"teams/backends/inprocess/emulator"
)

const (
	// enterScreen saves the title and sets the modes that apply to every member: the
	// alternate screen, no autowrap, bracketed paste, and reports of focus, color scheme and mouse.
	enterScreen = "\x1b[22;0t\x1b[?1049h\x1b[?7l\x1b[?2004h\x1b[?1004h\x1b[?2031h\x1b[?1006h" + enableDragReports
	leaveScreen = "\x1b[?2026l\x1b[?1003l\x1b[?1002l\x1b[?1000l\x1b[?1006l\x1b[?2031l\x1b[?1004l\x1b[?2004l" +
		"\x1b[?7h\x1b[m\x1b[?25h\x1b[?1049l\x1b[23;0t"
	enableDragReports = "\x1b[?1000h\x1b[?1002h"
	// resetMemberModes undoes appendModeChanges when the current modes are unknown.
	resetMemberModes = "\x1b[=0;1u\x1b[>4m\x1b[?1l\x1b>\x1b[0 q"
)

// appendModeChanges appends the sequences that put the host terminal in the modes next.
// The kitty flags are set and not pushed, since the alternate screen has its own stack.
func (r *renderer) appendModeChanges(buffer []byte, next emulator.Modes) []byte {
	current := r.hostModes
	r.hostModes = next
	appendToggle := func(wasEnabled, isEnabled bool, enable, disable string) {
		if isEnabled && !wasEnabled {
			buffer = append(buffer, enable...)
		} else if wasEnabled && !isEnabled {
			buffer = append(buffer, disable...)
		}
	}
	appendToggle(current.ApplicationCursorKeys, next.ApplicationCursorKeys, "\x1b[?1h", "\x1b[?1l")
	appendToggle(current.ApplicationKeypad, next.ApplicationKeypad, "\x1b=", "\x1b>")
	appendToggle(current.Mouse == emulator.MouseMotion, next.Mouse == emulator.MouseMotion, "\x1b[?1003h", "\x1b[?1003l"+enableDragReports)
	if current.KittyFlags != next.KittyFlags {
		buffer = fmt.Appendf(buffer, "\x1b[=%d;1u", next.KittyFlags)
	}
	if current.ModifyOtherKeys != next.ModifyOtherKeys {
		if next.ModifyOtherKeys == 0 {
			buffer = append(buffer, "\x1b[>4m"...)
		} else {
			buffer = fmt.Appendf(buffer, "\x1b[>4;%dm", next.ModifyOtherKeys)
		}
	}
	if current.CursorShape != next.CursorShape {
		buffer = fmt.Appendf(buffer, "\x1b[%d q", next.CursorShape)
	}
	if current.Title != next.Title {
		buffer = fmt.Appendf(buffer, "\x1b]0;%s\a", next.Title)
	}
	if current.Progress != next.Progress {
		buffer = fmt.Appendf(buffer, "\x1b]9;4;%s\a", cmp.Or(next.Progress, "0"))
	}
	return buffer
}
