package main

import (
	"encoding/json/v2"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/rogpeppe/go-internal/testscript"

	"teams/team"
)

const (
	// scriptTeamName is the team that the custom commands operate on.
	scriptTeamName = "api"
	waitTimeout    = 30 * time.Second
	pollInterval   = 50 * time.Millisecond
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"teams": main}) }

// TestScripts runs each scenario with a private HOME. $TEAM_DIR is the state directory of scriptTeamName.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, "home")
			env.Setenv("HOME", home)
			env.Setenv("TEAM_DIR", filepath.Join(home, ".local", "state", "teams", scriptTeamName))
			env.Setenv("GORACE", "atexit_sleep_ms=0") // or each command takes a second under -race
			return os.MkdirAll(home, 0o700)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"start-team":       startTeam,
			"assert-exit-code": assertExitCode,
			"wait-for-output":  waitForOutput,
			"hold-lock":        holdLock,
			"kill-supervisors": killSupervisors,
		},
	})
}

func requireUsage(script *testscript.TestScript, isValid bool, usage string) {
	if !isValid {
		script.Fatalf("usage: %s", usage)
	}
}

// startTeam starts team.yaml headless, and shuts it down when the script ends.
func startTeam(script *testscript.TestScript, negated bool, args []string) {
	requireUsage(script, !negated && len(args) == 0, "start-team")
	script.Defer(func() {
		script.Setenv("TEAMS_MEMBER", "") // a teammate may not end the team
		if err := script.Exec("teams", "down", scriptTeamName); err != nil {
			script.Logf("teams down: %v", err) // expected if the script has ended the team
		}
	})
	script.Check(script.Exec("teams", "up", "--file", "team.yaml", "--name", scriptTeamName, "--teammate-mode", "headless", "--detach"))
}

// assertExitCode runs a program and requires an exact exit code, whereas "! exec" accepts any failure.
func assertExitCode(script *testscript.TestScript, negated bool, args []string) {
	requireUsage(script, !negated && len(args) >= 2, "assert-exit-code CODE PROGRAM [ARG...]")
	err := script.Exec(args[1], args[2:]...)
	exitCode := 0
	if exitErr, ok := errors.AsType[*exec.ExitError](err); ok {
		exitCode = exitErr.ExitCode()
	} else {
		script.Check(err)
	}
	if strconv.Itoa(exitCode) != args[0] {
		script.Fatalf("the exit code is %d, expected %s", exitCode, args[0])
	}
}

// waitForOutput runs a program repeatedly until it exits 0 and its stdout matches a pattern.
func waitForOutput(script *testscript.TestScript, negated bool, args []string) {
	requireUsage(script, !negated && len(args) >= 2, "wait-for-output PATTERN PROGRAM [ARG...]")
	pattern, err := regexp.Compile("(?m)" + args[0])
	script.Check(err)
	for deadline := time.Now().Add(waitTimeout); time.Now().Before(deadline); time.Sleep(pollInterval) {
		if script.Exec(args[1], args[2:]...) == nil && pattern.MatchString(script.ReadFile("stdout")) {
			return
		}
	}
	script.Fatalf("stdout did not match %q within %s", args[0], waitTimeout)
}

// holdLock holds a flock in the test process until the script ends, and sets $LOCK_HOLDER_PID.
func holdLock(script *testscript.TestScript, negated bool, args []string) {
	requireUsage(script, !negated && len(args) == 1, "hold-lock PATH")
	lock := flock.New(script.MkAbs(args[0]))
	script.Check(lock.Lock())
	script.Defer(func() { script.Check(lock.Close()) })
	script.Setenv("LOCK_HOLDER_PID", strconv.Itoa(os.Getpid()))
}

// killSupervisors sends SIGKILL to the supervisors of the named members. It stops them all
// first, so that none can react to the death of another.
func killSupervisors(script *testscript.TestScript, negated bool, memberNames []string) {
	requireUsage(script, !negated && len(memberNames) > 0, "kill-supervisors MEMBER...")
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
		for _, name := range memberNames {
			var status team.Status
			script.Check(json.Unmarshal([]byte(script.ReadFile(filepath.Join(script.Getenv("TEAM_DIR"), "members", name+".json"))), &status))
			if status.SupervisorPID <= 0 {
				script.Fatalf("member %s has no supervisor PID", name)
			}
			script.Check(syscall.Kill(status.SupervisorPID, signal))
		}
	}
}
