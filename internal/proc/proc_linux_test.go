package proc

import (
	"encoding/binary"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"teams/internal/testenv"
)

// TestMain lets a test run this binary as a subreaper, because EnableSubreaper cannot be undone.
func TestMain(m *testing.M) {
	script := os.Getenv("SUBREAPER_SCRIPT")
	if script == "" {
		os.Exit(m.Run())
	}
	EnableSubreaper()
	for range 50 { // the subreaper must not take the exit status of a child that is waited for
		command := exec.Command("sh", "-c", "exit 7")
		if command.Run() == nil || command.ProcessState.ExitCode() != 7 {
			os.Exit(1)
		}
	}
	command := exec.Command("sh", "-c", script)
	SetParentDeathSignal(command)
	if command.Run() != nil {
		os.Exit(1)
	}
}

// startCommand returns the pid of command once it has created the file "ready".
func startCommand(env *testenv.Env, command *exec.Cmd) int {
	env.RequireNoError(command.Start())
	go func() { _ = command.Wait() }()
	env.WaitUntil("the script is ready", func() bool { return os.Remove(env.ResolvePath("ready")) == nil })
	return command.Process.Pid
}

func startScript(t *testing.T, env *testenv.Env, script string) int {
	return startCommand(env, env.Command(t.Context(), "sh", "-c", script))
}

func readPIDFile(env *testenv.Env, path string) int {
	env.WaitUntil(path, func() bool { return strings.HasSuffix(env.ReadFile(path), "\n") })
	pid, err := strconv.Atoi(strings.TrimSpace(env.ReadFile(path)))
	env.RequireNoError(err)
	return pid
}

func assertSamePIDs(t *testing.T, actual []int, expected ...int) {
	t.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(actual)), slices.Sorted(slices.Values(expected))) {
		t.Fatalf("pids = %v, expected %v", actual, expected)
	}
}

func TestProcessTreeIsRead(t *testing.T) {
	env := testenv.New(t)
	env.LinkProgram("a) Z 1 (b", "/bin/sh") // a name that imitates the stat columns after it
	root := startScript(t, env, `'a) Z 1 (b' -c 'sleep 600 & echo $! >leaf; wait' '' 'x y' & echo $! >middle
		sleep 600 & echo $! >sibling; : >ready; wait`)
	middle, leaf, sibling := readPIDFile(env, "middle"), readPIDFile(env, "leaf"), readPIDFile(env, "sibling")
	if ancestors := ListAncestors(leaf); !slices.Equal(ancestors[:4], []int{middle, root, os.Getpid(), os.Getppid()}) {
		t.Fatalf("ancestors = %v", ancestors)
	}
	if args := ReadArgs(middle); len(args) != 5 || args[3] != "" || args[4] != "x y" {
		t.Fatalf("args = %q", args)
	}
	assertSamePIDs(t, ListDescendants(root, nil), middle, leaf, sibling)
	assertSamePIDs(t, ListDescendants(root, func(pid int) bool { return pid == middle }), sibling)
	for _, pid := range []int{0, -1, 1 << 30} {
		if IsAlive(pid) || IsRunnable(pid) || ReadArgs(pid) != nil || len(ListAncestors(pid))+len(ListDescendants(pid, nil)) > 0 {
			t.Fatalf("the invalid pid %d exists", pid)
		}
	}
}

func TestRunnableSleepingAndZombieStates(t *testing.T) {
	env := testenv.New(t)
	command := env.Command(t.Context(), "sh", "-c", "while [ ! -e proceed ]; do :; done; exec sleep 600")
	env.RequireNoError(command.Start())
	defer func() { _ = command.Wait() }()
	pid := command.Process.Pid
	env.WaitUntil("the process is runnable", func() bool { return IsRunnable(pid) })
	env.WriteFile("proceed", "")
	env.WaitUntil("the process sleeps", func() bool { return !IsRunnable(pid) && IsAlive(pid) })
	env.RequireNoError(command.Process.Kill())
	env.WaitUntil("the process is a zombie", func() bool { return !IsAlive(pid) })
	if _, exists := readProcess(pid); !exists {
		t.Fatal("the process was reaped, so no zombie was tested")
	}
}

func TestFindByEnvMatchesExactPairAndDescendants(t *testing.T) {
	env := testenv.New(t)
	marker := "MARKER=" + env.Root
	root := startScript(t, env.WithVars(marker), `env -u MARKER sh -c 'echo $$ >unmarked; exec sleep 600' &
		(setsid sh -c 'echo $$ >orphan; exec sleep 600' &); : >ready; wait`)
	startScript(t, env.WithVars(marker+"x", "X"+marker), ": >ready; exec sleep 600")
	unmarked, orphan := readPIDFile(env, "unmarked"), readPIDFile(env, "orphan")
	env.WaitUntil("the last exec", func() bool { return slices.Equal(ReadArgs(orphan), []string{"sleep", "600"}) && !IsRunnable(orphan) })
	assertSamePIDs(t, FindByEnv(marker), root, unmarked, orphan)
	assertSamePIDs(t, FindByEnv(""))
	if slices.Contains(FindByEnv(readEnv(os.Getpid())[0]), os.Getpid()) {
		t.Fatal("FindByEnv returned the caller")
	}
}

func TestTerminateSendsSIGTERMFirst(t *testing.T) {
	env := testenv.New(t)
	pid := startScript(t, env, `trap 'sleep 0.1 && echo clean >out; exit' TERM; sleep 600 & : >ready; wait`)
	env.RequireNoError(syscall.Kill(pid, syscall.SIGSTOP))
	Terminate(env.ListProcesses, time.Hour) // returns in time only if it does not wait for the whole grace period
	assertSamePIDs(t, env.ListProcesses())
	if env.ReadFile("out") != "clean\n" {
		t.Fatal("the SIGTERM handler did not finish")
	}
}

func TestTerminateKillsProcessesThatIgnoreSIGTERM(t *testing.T) {
	for name, script := range map[string]string{
		"children keep forking":  `trap '' TERM; for i in 1 2 3; do (while :; do setsid sleep 600 & sleep 0.005; done) & done; : >ready; wait`,
		"the parent exits first": `(trap '' TERM; : >ready; exec sleep 600) & wait`,
	} {
		t.Run(name, func(t *testing.T) {
			env := testenv.New(t)
			pid := startScript(t, env, script)
			Terminate(func() []int { return append(ListDescendants(pid, nil), pid, os.Getpid()) }, 100*time.Millisecond)
			assertSamePIDs(t, env.ListProcesses())
		})
	}
}

func TestSubreaperAdoptsAndReapsOrphans(t *testing.T) {
	env := testenv.New(t)
	executable, err := os.Executable()
	env.RequireNoError(err)
	script := `(setsid sleep 600 & echo $! >orphan); echo $$ >child; : >ready; exec sleep 600`
	subreaper := startCommand(env, env.WithVars("SUBREAPER_SCRIPT="+script).Command(t.Context(), executable))
	orphan, child := readPIDFile(env, "orphan"), readPIDFile(env, "child")
	assertSamePIDs(t, ListDescendants(subreaper, nil), orphan, child)
	env.RequireNoError(syscall.Kill(orphan, syscall.SIGKILL))
	env.WaitUntil("the orphan is reaped", func() bool {
		_, exists := readProcess(orphan)
		return !exists
	})
	if !IsAlive(child) {
		t.Fatal("the child exited before its parent")
	}
	env.RequireNoError(syscall.Kill(subreaper, syscall.SIGKILL))
	env.WaitUntil("the child exits with its parent", func() bool { return !IsAlive(child) })
}

func TestParseProcargs(t *testing.T) {
	data := append(binary.NativeEndian.AppendUint32(nil, 3), "/bin/sh\x00\x00\x00sh\x00\x00A=0\x00B=1\x00C=2\x00\x00apple=1\x00"...)
	args, env := parseProcargs(data)
	if !slices.Equal(args, []string{"sh", "", "A=0"}) || !slices.Equal(env, []string{"B=1", "C=2"}) {
		t.Fatalf("args = %q, env = %q", args, env)
	}
	for length := range data {
		if args, _ := parseProcargs(data[:length]); args != nil && len(args) != 3 {
			t.Fatalf("truncated to %d bytes: args = %q", length, args)
		}
	}
}

func BenchmarkListAncestors(b *testing.B) {
	for b.Loop() {
		ListAncestors(os.Getpid())
	}
}

func BenchmarkFindByEnv(b *testing.B) {
	for b.Loop() {
		FindByEnv("NO=match")
	}
}
