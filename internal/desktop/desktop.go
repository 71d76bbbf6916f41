// Package desktop sends desktop notifications through the user's terminal.
package desktop

import (
	"context"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"teams/internal/logging"
	"teams/internal/sanitize"
)

// timeout bounds a tmux query, and a write to a terminal whose output is paused.
const timeout = 2 * time.Second

// Notify sends text as a notification through terminal. Inside tmux, which drops the
// sequence unless the user has enabled passthrough, it writes to the session's clients instead.
func Notify(ctx context.Context, terminal io.Writer, text string, ringBell bool) {
	sequence := ""
	if ringBell {
		sequence = "\a"
	}
	clients := listTmuxClients(ctx)
	for ttyPath, terminalName := range clients {
		WriteToDevice(Device(ttyPath), formatSequence(terminalName, text))
	}
	if len(clients) == 0 {
		sequence += formatSequence(os.Getenv("TERM"), text)
	}
	_, err := io.WriteString(terminal, sequence)
	logging.DebugOnError(err, "write notification")
}

// formatSequence returns OSC 777 for the terminals that lack OSC 9. Some support both, and would notify twice.
func formatSequence(terminalName, text string) string {
	text = sanitize.Line(text, 200)
	if strings.HasPrefix(terminalName, "rxvt") || strings.HasPrefix(terminalName, "foot") || os.Getenv("VTE_VERSION") != "" {
		return "\x1b]777;notify;teams;" + strings.ReplaceAll(text, ";", ",") + "\x1b\\"
	}
	return "\x1b]9;teams: " + text + "\x1b\\" // the prefix keeps text from starting with a numeric subcommand
}

// listTmuxClients returns the TERM of each client of this pane's session, by the path of its terminal.
func listTmuxClients(ctx context.Context) map[string]string {
	paneID := os.Getenv("TMUX_PANE")
	if os.Getenv("TMUX") == "" || paneID == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// A control-mode client, such as iTerm2's, receives the pane's output unchanged.
	format := "#{?client_control_mode,,#{client_tty} #{client_termname}}"
	output, err := exec.CommandContext(ctx, "tmux", "list-clients", "-t", paneID, "-F", format).Output()
	logging.DebugOnError(err, "list tmux clients")
	clients := map[string]string{}
	for line := range strings.Lines(string(output)) {
		if ttyPath, terminalName, found := strings.Cut(strings.TrimSpace(line), " "); found {
			clients[ttyPath] = terminalName
		}
	}
	return clients
}

// Device is the path of a terminal. Each write opens it, and is abandoned if the terminal's output is paused.
type Device string

// ControllingTerminal is this process's terminal.
const ControllingTerminal Device = "/dev/tty"

// Write implements io.Writer.
func (d Device) Write(data []byte) (int, error) {
	terminal, err := os.OpenFile(string(d), os.O_WRONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return 0, err
	}
	defer terminal.Close()
	logging.DebugOnError(terminal.SetWriteDeadline(time.Now().Add(timeout)), "set terminal write deadline")
	return terminal.Write(data)
}

// WriteToDevice writes sequence to the terminal at path, and logs a failure.
func WriteToDevice(path Device, sequence string) {
	_, err := io.WriteString(path, sequence)
	logging.DebugOnError(err, "write to terminal")
}
