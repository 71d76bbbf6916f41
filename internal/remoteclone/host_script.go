package remoteclone

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"teams/internal/logging"
	"teams/internal/shell"
)

// Script is the launching machine's copy of the program that a Command starts.
type Script struct {
	// Word is the text in Command.Line that names it.
	Word    string `json:"word"`
	Content []byte `json:"content"`
}

// provideScript returns command with a temporary copy of its Script, if the host lacks that program.
func (h *Host) provideScript(ctx context.Context, command Command) (provided Command, remove func(), err error) {
	remove = func() {}
	if command.Script == nil {
		return command, remove, nil
	}
	probe := Command{Line: "test -x " + command.Script.Word, Dir: command.Dir, ProjectDir: command.ProjectDir}
	if command.Args != nil {
		probe.Line = "test"
		probe.Args = []string{"-x", command.Script.Word}
	}
	if h.runCommand(ctx, probe).ExitCode == 0 {
		return command, remove, nil
	}
	directory, err := os.MkdirTemp(filepath.Dir(h.Repo.Root), "script-")
	if err != nil {
		return command, remove, err
	}
	remove = func() { logging.WarnOnError(os.RemoveAll(directory), "remove script") }
	path := filepath.Join(directory, "hook")
	if command.Args == nil {
		command.Line = strings.Replace(command.Line, command.Script.Word, shell.Quote(path), 1)
	} else {
		command.Line = path
	}
	return command, remove, os.WriteFile(path, command.Script.Content, 0o700)
}
