package hookexec

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"teams/internal/testenv"
)

func TestRun(t *testing.T) {
	env := testenv.New(t)
	env.Setenv("CLAUDE_PROJECT_DIR=" + env.Project)
	env.WriteFile(env.BinDir+"/print-args", "#!/bin/sh\nprintf '[%s]' \"$@\"\n")
	env.WriteFile("my hook", "#!/bin/sh\necho ran\n")
	for name, testCase := range map[string]struct {
		command       Command
		expected      Result
		expectedError string
	}{
		"exit code and output": {
			Command{Line: `cat; pwd >&2; exit 2`, Stdin: []byte("{}")}, Result{ExitCode: 2, Stdout: "{}", Stderr: env.Project + "\n"}, "",
		},
		"exec form": {
			Command{Line: "print-args", Args: []string{"$HOME; *", "${CLAUDE_PROJECT_DIR}/x"}},
			Result{Stdout: "[$HOME; *][" + env.Project + "/x]"}, "",
		},
		"unread stdin":      {Command{Line: "true", Stdin: make([]byte, 1<<20)}, Result{}, ""},
		"shell variable":    {Command{Line: `"$CLAUDE_PROJECT_DIR/my hook"`}, Result{Stdout: "ran\n"}, ""},
		"no arguments":      {Command{Line: "${CLAUDE_PROJECT_DIR}/my hook", Args: []string{}}, Result{Stdout: "ran\n"}, ""},
		"relative path":     {Command{Line: "./my hook", Args: []string{}}, Result{Stdout: "ran\n"}, ""},
		"invalid UTF-8":     {Command{Line: `printf 'a\377b'`}, Result{Stdout: "a?b"}, ""},
		"background child":  {Command{Line: "sleep 6000 & echo done"}, Result{Stdout: "done\n"}, ""},
		"missing program":   {Command{Line: "./missing 2>/dev/null"}, Result{ExitCode: 127}, "not found"},
		"not executable":    {Command{Line: "./README.md 2>/dev/null"}, Result{ExitCode: 126}, "chmod"},
		"exec, missing":     {Command{Line: "missing", Args: []string{}}, Result{ExitCode: -1}, "`missing` could not start"},
		"missing directory": {Command{Line: "true", Dir: env.ResolvePath("missing")}, Result{ExitCode: -1}, "working directory"},
		"killed":            {Command{Line: "kill -9 $$"}, Result{ExitCode: -1}, "killed"},
		"timeout":           {Command{Line: "sleep 6000", Timeout: 50 * time.Millisecond}, Result{ExitCode: -1}, "timed out after 50ms"},
	} {
		t.Run(name, func(t *testing.T) {
			command := testCase.command
			command.Env = env.Vars
			command.Dir = cmp.Or(command.Dir, env.Project)
			actual := Run(t.Context(), command)
			if (actual.Err == nil) != (testCase.expectedError == "") || !strings.Contains(fmt.Sprint(actual.Err), testCase.expectedError) {
				t.Errorf("got error %v, expected %q", actual.Err, testCase.expectedError)
			}
			actual.Err = nil
			if actual != testCase.expected {
				t.Errorf("got %+v, expected %+v", actual, testCase.expected)
			}
		})
	}
}

func TestCancellationKillsProcessTree(t *testing.T) {
	env := testenv.New(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	const script = `trap '' TERM; echo started; (sleep 600 &); setsid sh -c 'echo >ready; exec sleep 600' & wait`
	results := make(chan Result, 1)
	go func() { results <- Run(ctx, Command{Dir: env.Project, Env: env.Vars, Line: script}) }()
	env.WaitUntil("the hook to start", func() bool { return env.ReadFile("ready") != "" })
	cancel()
	result := <-results
	if !errors.Is(result.Err, context.Canceled) || result.ExitCode != -1 || result.Stdout != "started\n" {
		t.Fatalf("got %+v, expected a cancelled command with its output", result)
	}
	env.WaitUntil("every process to exit", func() bool { return len(env.ListProcesses()) == 0 })
}

func TestLargeOutputIsTruncated(t *testing.T) {
	result := Run(t.Context(), Command{Line: "{ echo first; head -c 100000000 /dev/zero; echo last; } >&2; exit 2"})
	stderr := result.Stderr
	if result.ExitCode != 2 || result.Err != nil || len(stderr) > MaxOutput ||
		!strings.HasPrefix(stderr, "first\n") || !strings.HasSuffix(stderr, "last\n") || !strings.Contains(stderr, "99983691 bytes omitted") {
		t.Fatalf("exit code %d, error %v, %d bytes: %q", result.ExitCode, result.Err, len(stderr), strings.ReplaceAll(stderr, "\x00", ""))
	}
}

func TestOutputBufferIsIndependentOfWriteSizes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	write := func(buffer *outputBuffer, data []byte) {
		if byteCount, err := buffer.Write(data); byteCount != len(data) || err != nil {
			t.Fatalf("Write of %d bytes returned %d, %v", len(data), byteCount, err)
		}
	}
	for _, size := range []int{0, 1, segmentBytes, MaxOutput - 1, MaxOutput, MaxOutput + 1, 5 * MaxOutput} {
		var text bytes.Buffer
		for text.Len() < size {
			text.WriteRune([]rune("abcé世")[random.IntN(5)])
		}
		data := text.Bytes()[:size]
		var singleWrite, chunkedWrites outputBuffer
		write(&singleWrite, data)
		for remaining := data; len(remaining) > 0; {
			chunkSize := min(len(remaining), random.IntN(1<<random.IntN(15)+1))
			write(&chunkedWrites, remaining[:chunkSize])
			remaining = remaining[chunkSize:]
		}
		actual := chunkedWrites.String()
		isComplete := actual == strings.ToValidUTF8(string(data), "?")
		if actual != singleWrite.String() || len(actual) > MaxOutput || !utf8.ValidString(actual) || isComplete != (size <= MaxOutput) {
			t.Errorf("%d bytes of input produced incorrect output of %d bytes", size, len(actual))
		}
	}
}
