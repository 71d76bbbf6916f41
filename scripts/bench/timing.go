package main

import (
	"bytes"
	"context"
	"io"
	"os"
	"syscall"
	"time"

	"teams/internal/logging"
	"teams/internal/testenv"
)

// timeCommand returns the run time of a program that must succeed. It discards the program's stdout.
func timeCommand(env *testenv.Env, name string, args ...string) time.Duration {
	ctx, cancel := context.WithTimeout(context.Background(), 2*testenv.DefaultTimeout)
	defer cancel()
	var stderr bytes.Buffer
	cmd := env.Command(ctx, name, args...)
	cmd.Stderr = &stderr
	startedAt := time.Now()
	if err := cmd.Run(); err != nil {
		env.T.Fatalf("%s %.200q: %v\n%s", name, args, err, &stderr)
	}
	return time.Since(startedAt)
}

// timeClaim claims the available task with the lowest ID.
func timeClaim(env *testenv.Env) (taskID string, elapsed time.Duration) {
	startedAt := time.Now()
	taskID = env.MustRun("teams", "task", "claim")
	return taskID, time.Since(startedAt)
}

// eventPipe is a FIFO that other processes write to, so that an event is timed without polling.
type eventPipe struct {
	env  *testenv.Env
	file *os.File
}

func newEventPipe(env *testenv.Env) eventPipe {
	path := env.Root + "/" + newMarker()
	env.RequireNoError(syscall.Mkfifo(path, 0o600))
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	env.RequireNoError(err)
	env.T.Cleanup(func() { logging.WarnOnError(file.Close(), "close event pipe") })
	return eventPipe{env, file}
}

// watchForText starts reading the pipe. The returned function waits until text has
// occurred count times, and returns the time of the last occurrence.
func (p eventPipe) watchForText(text string, count int) (wait func() time.Time) {
	p.env.RequireNoError(p.file.SetReadDeadline(time.Now().Add(testenv.DefaultTimeout)))
	var readErr error
	done := make(chan time.Time, 1)
	go func() {
		readErr = readUntil(p.file, text, count)
		done <- time.Now()
	}()
	return func() time.Time {
		receivedAt := <-done
		if readErr != nil {
			p.env.T.Fatalf("wait for %d occurrence(s) of %q: %v\n%s", count, text, readErr, p.env.CapturePanes())
		}
		return receivedAt
	}
}

func readUntil(reader io.Reader, text string, count int) error {
	var received []byte
	buffer := make([]byte, 64<<10)
	for bytes.Count(received, []byte(text)) < count {
		byteCount, err := reader.Read(buffer)
		if err != nil {
			return err
		}
		received = append(received, buffer[:byteCount]...)
	}
	return nil
}
