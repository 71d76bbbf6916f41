package mode

import (
	"context"
	"os"

	"teams/backends/tmux"
	"teams/internal/sanitize"
)

// Terminal is the innermost terminal that this process runs in. Its value is
// the display name; that of a terminal without a constant is its TERM_PROGRAM.
type Terminal string

// The terminals that are detected by a variable of their own.
const (
	Unknown         Terminal = "this terminal"
	Tmux            Terminal = "tmux"
	ITerm2          Terminal = "iTerm2" // possibly the client of an ssh session
	VSCode          Terminal = "VS Code's terminal"
	WindowsTerminal Terminal = "Windows Terminal"
	Ghostty         Terminal = "Ghostty"
	Kitty           Terminal = "kitty"
	Zellij          Terminal = "Zellij"
)

// Detect identifies the terminal. tmux is checked first, because inside it the other
// variables are inherited from the process that started the tmux server.
func Detect(ctx context.Context) Terminal {
	if tmux.IsInside(ctx) {
		return Tmux
	}
	// The innermost terminal sets TERM_PROGRAM, so that takes precedence over the other
	// variables. Zellij does not set it, and would hide panes of the terminal around it.
	switch program := os.Getenv("TERM_PROGRAM"); {
	case program == "vscode":
		return VSCode
	case program == "ghostty":
		return Ghostty
	case os.Getenv("ZELLIJ") != "":
		return Zellij
	case program == "iTerm.app":
		return ITerm2
	case program != "" && program != "tmux":
		return Terminal(sanitize.Line(program, 40))
	}
	switch {
	case os.Getenv("TERM") == "xterm-ghostty":
		return Ghostty
	case os.Getenv("WT_SESSION") != "":
		return WindowsTerminal
	case os.Getenv("KITTY_WINDOW_ID") != "":
		return Kitty
	case os.Getenv("ITERM_SESSION_ID") != "" || os.Getenv("LC_TERMINAL") == "iTerm2":
		return ITerm2
	}
	return Unknown
}

// supportsPanes reports whether the modes with panes are allowed in t.
func (t Terminal) supportsPanes() bool {
	return t != VSCode && t != WindowsTerminal && t != Ghostty
}
