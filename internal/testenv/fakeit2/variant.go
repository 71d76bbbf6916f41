package main

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"os"
)

// isBundled reports whether to imitate the it2 of iTerm2 3.7 instead of the Python one.
// The differences in this file were read from its source; it was not run.
func isBundled() bool { return os.Getenv("FAKE_IT2_VARIANT") == "bundled" }

// getUsageExitCode returns the exit code of the variant's argument parser.
func getUsageExitCode() int {
	if isBundled() {
		return 64
	}
	return 2
}

func getHelpText() string {
	if isBundled() {
		return "USAGE: it2 <subcommand>\n"
	}
	return "Usage: it2 [OPTIONS] COMMAND [ARGS]...\n"
}

// translateNotFound returns the error that subcommand reports for err. Some subcommands
// of the bundled it2 report a missing target as a generic API error.
func translateNotFound(subcommand string, err error) error {
	exitErr, isExitErr := errors.AsType[exitError](err)
	if !isBundled() || !isExitErr || exitErr.code != exitCodeNotFound {
		return err
	}
	switch subcommand {
	case "get-var", "set-var", "set-name", "new":
		return exitError{exitCodeFailed, subcommand + " failed with status 1"}
	}
	return err
}

// encodeVariable returns the JSON that iTerm2 stores for `set-var NAME value`, or "" for
// null. The bundled it2 sends value unencoded, and iTerm2 drops invalid JSON.
func encodeVariable(value string) (string, error) {
	if !isBundled() {
		encoded, err := json.Marshal(value)
		return string(encoded), err
	}
	if !jsontext.Value(value).IsValid() {
		return "", nil
	}
	return value, nil
}

// formatVariable returns the output of get-var for storedJSON. Only the Python it2 unquotes a string.
func formatVariable(storedJSON string) (string, error) {
	if isBundled() || jsontext.Value(storedJSON).Kind() != '"' {
		return storedJSON, nil
	}
	var value string
	err := json.Unmarshal([]byte(storedJSON), &value)
	return value, err
}
