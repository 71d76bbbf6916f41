// Package logging directs the default slog logger to a team's logs directory.
//
// Records must contain no secret: log identifiers, kinds and sizes, never
// environment values, message text, prompts or tool arguments.
package logging

import (
	"log/slog"
	"os"
	"path/filepath"

	"teams/internal/errkind"
)

// LevelVar is the environment variable that sets the minimum level. The default is warn.
const LevelVar = "TEAMS_LOG_LEVEL"

// FileName is the log that all processes of a team share.
const FileName = "debug.jsonl"

// ReadLevel returns the level that LevelVar names.
func ReadLevel() (slog.Level, error) {
	value := os.Getenv(LevelVar)
	if value == "" {
		return slog.LevelWarn, nil
	}
	var level slog.Level
	if err := level.UnmarshalText([]byte(value)); err != nil {
		return slog.LevelWarn, errkind.Usage.Errorf("%s is %.40q; use debug, info, warn or error", LevelVar, value)
	}
	return level, nil
}

// UseStderrIfRequested is the configuration of a process that has no team yet:
// records go to stderr if LevelVar is set, and are dropped otherwise.
func UseStderrIfRequested() {
	level, err := ReadLevel()
	if err != nil || os.Getenv(LevelVar) == "" {
		slog.SetDefault(slog.New(slog.DiscardHandler))
		return
	}
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level})))
}

// UseDirectory sends records to FileName in logDirectory, which is created by the
// first record. Each record carries the pid and processName, such as "supervisor/ann".
func UseDirectory(logDirectory, processName string) {
	level, err := ReadLevel()
	file := RotatingFile{Path: filepath.Join(logDirectory, FileName)}
	handler := slog.NewJSONHandler(file, &slog.HandlerOptions{Level: level})
	slog.SetDefault(slog.New(handler).With("process", processName, "pid", os.Getpid()))
	WarnOnError(err, "read log level")
}

// WarnOnError logs err, unless it is nil, as the failure of operation. It is for
// errors that the caller can neither return nor act on.
func WarnOnError(err error, operation string, attributes ...any) {
	logError(slog.Warn, err, operation, attributes)
}

// DebugOnError is WarnOnError for a failure that is expected in normal operation.
func DebugOnError(err error, operation string, attributes ...any) {
	logError(slog.Debug, err, operation, attributes)
}

func logError(log func(string, ...any), err error, operation string, attributes []any) {
	if err != nil {
		log(operation+" failed", append(attributes, "error", err.Error())...)
	}
}
