package main

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/creack/pty"

	"teams/internal/logging"
	"teams/internal/testenv"
)

const terminalWidth, terminalHeight = 200, 50

// ptySession is a program on a pty. Its output is not rendered, so no terminal emulator's time is included.
type ptySession struct {
	env    *testenv.Env
	cmd    *exec.Cmd
	master *os.File
	output chan string
}

func startPTYSession(env *testenv.Env, name string, args ...string) *ptySession {
	cmd := env.Command(context.Background(), name, args...)
	master, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: terminalWidth, Rows: terminalHeight})
	env.RequireNoError(err)
	session := &ptySession{env: env, cmd: cmd, master: master, output: make(chan string, 1<<16)}
	go session.readOutput()
	return session
}

func (s *ptySession) readOutput() {
	defer close(s.output)
	defer s.master.Close()
	buffer := make([]byte, 64<<10)
	for {
		byteCount, err := s.master.Read(buffer)
		if err != nil {
			logging.DebugOnError(s.cmd.Wait(), "wait for the program on the pty") // cleanup kills it
			return
		}
		s.output <- string(buffer[:byteCount])
	}
}

// sendAndWait writes input, and returns the time until the output has contained markers in order.
func (s *ptySession) sendAndWait(input string, markers ...string) time.Duration {
	startedAt := time.Now()
	deadline := time.After(testenv.DefaultTimeout)
	_, err := s.master.WriteString(input)
	s.env.RequireNoError(err)
	recentOutput := ""
	for _, marker := range markers {
		for !strings.Contains(recentOutput, marker) {
			var chunk string
			var received bool
			select {
			case chunk, received = <-s.output:
			case <-deadline:
			}
			if !received {
				s.env.T.Fatalf("%s did not print %q; its last output was %q", s.cmd, marker, recentOutput)
			}
			recentOutput = recentOutput[max(len(recentOutput)-500, 0):] + chunk
		}
		_, recentOutput, _ = strings.Cut(recentOutput, marker)
	}
	return time.Since(startedAt)
}

// timeEcho times the echo of a Greek letter, which occurs nowhere else in the output.
func (s *ptySession) timeEcho(index int) time.Duration {
	key := string('α' + rune(index%16))
	return s.sendAndWait(key, key)
}
