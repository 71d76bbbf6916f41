package main

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"uuid"
)

// onlyWindowID is the ID of the simulated application's single window.
const onlyWindowID = "pty-window"

// runTmux runs a command on the tmux server that simulates iTerm2. Like it2, it
// reports every failure as a disabled API.
func runTmux(args ...string) (string, error) {
	errAPIDisabled := exitError{exitCodeConnection, "Not running inside iTerm2 or Python API not enabled.\n" +
		"Enable Python API in: Preferences > General > Magic > Enable Python API"}
	socketPath := os.Getenv("IT2_STANDIN")
	if socketPath == "" {
		return "", errAPIDisabled
	}
	// The path is explicit because a test may remove tmux from PATH.
	output, err := exec.Command(os.Getenv("FAKE_IT2_TMUX"), append([]string{"-u", "-S", socketPath}, args...)...).Output()
	if err != nil {
		return "", errAPIDisabled
	}
	return strings.TrimSuffix(string(output), "\n"), nil
}

// session has the fields of `it2 session list --json`.
type session struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Title       string `json:"title"`
	TTY         string `json:"tty"`
	RowCount    int    `json:"rows"`
	ColumnCount int    `json:"cols"`
	IsTmux      bool   `json:"is_tmux"`
	WindowID    string `json:"window_id"`
	TabID       string `json:"tab_id"`

	tmuxPaneID string
	focused    bool
}

func listSessions() ([]session, error) {
	output, err := runTmux("list-panes", "-a", "-F",
		"#{@id} =#{@session.name} #{pane_tty} #{pane_height} #{pane_width} #{window_id} #{pane_id} #{&&:#{pane_active},#{window_active}}")
	if err != nil {
		return nil, err
	}
	var sessions []session
	for line := range strings.Lines(output) {
		entry := session{WindowID: onlyWindowID}
		var nameField, tmuxWindowID string
		_, err := fmt.Sscan(line, &entry.ID, &nameField, &entry.TTY, &entry.RowCount, &entry.ColumnCount,
			&tmuxWindowID, &entry.tmuxPaneID, &entry.focused)
		if err != nil {
			continue // a concurrent createSession has not set @id yet
		}
		name, err := hex.DecodeString(nameField[1:])
		if err != nil {
			return nil, err
		}
		entry.Name = string(name)
		entry.TabID = tmuxWindowID[1:]
		sessions = append(sessions, entry)
	}
	return sessions, nil
}

// findSession returns the session id. As in it2, "" and "active" select the focused session.
func findSession(id string) (session, error) {
	sessions, err := listSessions()
	if err != nil {
		return session{}, err
	}
	for _, candidate := range sessions {
		if candidate.ID == id || candidate.focused && (id == "" || id == "active") {
			return candidate, nil
		}
	}
	return session{}, exitError{exitCodeNotFound, fmt.Sprintf("Session '%s' not found", id)}
}

// setOption stores value in a pane option, in hexadecimal so that tmux does not interpret it.
func (s session) setOption(name, value string) error {
	_, err := runTmux("set-option", "-p", "-t", s.tmuxPaneID, "@"+name, hex.EncodeToString([]byte(value)))
	return err
}

// getOption returns the value that setOption stored, or "".
func (s session) getOption(name string) (string, error) {
	encoded, err := runTmux("show-options", "-pqv", "-t", s.tmuxPaneID, "@"+name)
	if err != nil {
		return "", err
	}
	value, err := hex.DecodeString(encoded)
	return string(value), err
}

// splitPane divides the space evenly among the new pane and its siblings, as iTerm2 does.
func (s session) splitPane(vertical bool) (session, error) {
	direction := "-v" // tmux names the stacking direction, iTerm2 the divider's
	if vertical {
		direction = "-h"
	}
	created, err := createSession("split-window", "-d", direction, "-t", s.tmuxPaneID)
	if err != nil {
		return session{}, err
	}
	_, err = runTmux("select-layout", "-E", "-t", created.tmuxPaneID)
	return created, err
}

// createSession starts a shell in the pane that tmuxCommand creates.
func createSession(tmuxCommand ...string) (session, error) {
	id := strings.ToUpper(uuid.New().String())
	tmuxPaneID, err := runTmux(append(tmuxCommand, "-P", "-F", "#{pane_id}", "env", "-u", "TMUX", "-u", "TMUX_PANE",
		"TERM_PROGRAM=iTerm.app", "ITERM_SESSION_ID=w0t0p0:"+id, cmp.Or(os.Getenv("SHELL"), "/bin/sh"))...)
	if err != nil {
		return session{}, err
	}
	if _, err := runTmux("set-option", "-p", "-t", tmuxPaneID, "@id", id); err != nil {
		return session{}, err
	}
	return findSession(id)
}
