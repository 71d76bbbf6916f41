// Command fakeit2 is a fake it2 for machines without iTerm2. For the commands that it
// implements, it has the grammar, output and exit codes of the Python it2 0.2.3 or, with
// FAKE_IT2_VARIANT=bundled, of the it2 in iTerm2 3.7. A dedicated tmux server at the
// socket IT2_STANDIN simulates the application, so each session runs the caller's
// SHELL on a real pty. Without that server, it fails as it2 does when the Python API is disabled.
package main

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

const (
	exitCodeFailed     = 1
	exitCodeConnection = 2
	exitCodeNotFound   = 3
)

// exitError is an error with it2's exit code. Any other error is a usage error.
type exitError struct {
	code    int
	message string
}

func (e exitError) Error() string { return e.message }

func main() {
	root := &cobra.Command{Use: "it2", Version: "0.2.3", SilenceErrors: true, SilenceUsage: true}
	root.SetHelpTemplate(getHelpText())
	root.AddCommand(newSessionGroup(), newTabGroup())
	err := root.Execute()
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, "Error:", err)
	if exitErr, ok := errors.AsType[exitError](err); ok {
		os.Exit(exitErr.code)
	}
	os.Exit(getUsageExitCode())
}

func newGroup(name string) *cobra.Command {
	return &cobra.Command{Use: name, Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error { return errors.New("missing command") }}
}

// addCommand adds a subcommand to group that prints what handler returns.
func addCommand(group *cobra.Command, name string, argCount int, handler func(args []string) (string, error)) *cobra.Command {
	cmd := &cobra.Command{Use: name, Args: cobra.ExactArgs(argCount), RunE: func(_ *cobra.Command, args []string) error {
		output, err := handler(args)
		if err == nil && output != "" {
			fmt.Println(output)
		}
		return translateNotFound(name, err)
	}}
	group.AddCommand(cmd)
	return cmd
}

// addTargetedCommand is addCommand for a subcommand that selects a session with -s.
func addTargetedCommand(group *cobra.Command, name string, argCount int, handler func(session, []string) (string, error)) *cobra.Command {
	var id string
	cmd := addCommand(group, name, argCount, func(args []string) (string, error) {
		target, err := findSession(id)
		if err != nil {
			return "", err
		}
		return handler(target, args)
	})
	cmd.Flags().StringVarP(&id, "session", "s", "", "")
	return cmd
}

func newSessionGroup() *cobra.Command {
	group := newGroup("session")
	var vertical, force, asJSON bool
	addCommand(group, "list", 0, func([]string) (string, error) {
		sessions, err := listSessions()
		if err != nil || !asJSON {
			return "iTerm2 Sessions", err
		}
		data, err := json.Marshal(sessions, jsontext.WithIndent("  "))
		return string(data), err
	}).Flags().BoolVar(&asJSON, "json", false, "")
	addCommand(group, "focus", 1, func(args []string) (string, error) {
		target, err := findSession(args[0])
		if err != nil {
			return "", err
		}
		_, err = runTmux("select-window", "-t", target.tmuxPaneID, ";", "select-pane", "-t", target.tmuxPaneID)
		return "Focused session: " + target.ID, err
	})
	addTargetedCommand(group, "split", 0, func(target session, _ []string) (string, error) {
		created, err := target.splitPane(vertical)
		return "Created new pane: " + created.ID, err
	}).Flags().BoolVarP(&vertical, "vertical", "v", false, "")
	addTargetedCommand(group, "close", 0, func(target session, _ []string) (string, error) {
		if !force {
			return "", exitError{exitCodeFailed, "Aborted!"}
		}
		_, err := runTmux("kill-pane", "-t", target.tmuxPaneID)
		return "Session closed", err
	}).Flags().BoolVarP(&force, "force", "f", false, "")
	addTargetedCommand(group, "run", 1, func(target session, args []string) (string, error) {
		return runTmux("send-keys", "-t", target.tmuxPaneID, "-l", "--", args[0]+"\r")
	})
	addTargetedCommand(group, "read", 0, func(target session, _ []string) (string, error) {
		return runTmux("capture-pane", "-p", "-t", target.tmuxPaneID)
	})
	addTargetedCommand(group, "set-name", 1, func(target session, args []string) (string, error) {
		return "Session name set to: " + args[0], target.setOption("session.name", args[0])
	})
	addTargetedCommand(group, "set-var", 2, setVariable)
	addTargetedCommand(group, "get-var", 1, getVariable)
	return group
}

func setVariable(target session, args []string) (string, error) {
	name, value := args[0], args[1]
	encoded, err := encodeVariable(value)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("Set %s = %s", name, value), target.setOption(name, encoded)
}

func getVariable(target session, args []string) (string, error) {
	storedJSON, err := target.getOption(args[0])
	if err != nil {
		return "", err
	}
	if storedJSON == "" {
		return fmt.Sprintf("Variable '%s' not set", args[0]), nil
	}
	return formatVariable(storedJSON)
}

func newTabGroup() *cobra.Command {
	group := newGroup("tab")
	var windowID string
	addCommand(group, "new", 0, func([]string) (string, error) {
		if windowID != "" && windowID != onlyWindowID {
			return "", exitError{exitCodeNotFound, fmt.Sprintf("Window '%s' not found", windowID)}
		}
		created, err := createSession("new-window")
		return "Created new tab: " + created.TabID, err
	}).Flags().StringVarP(&windowID, "window", "w", "", "")
	return group
}
