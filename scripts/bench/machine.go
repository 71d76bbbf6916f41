package main

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"teams/internal/testenv"
)

func describeMachine(env *testenv.Env, binaries []string, flags options) string {
	text := fmt.Sprintf("%d cores of %s, %.0f GiB, Linux %s, %s file system, load average %s at the start. %s, %s, %s. Seed %d.\n\n",
		runtime.NumCPU(), readProcField(env, "/proc/cpuinfo", "model name"), readProcNumber(env, "/proc/meminfo", "MemTotal")/(1<<20),
		env.MustRun("uname", "-r"), env.MustRun("findmnt", "-no", "FSTYPE", "-T", env.Root), strings.Fields(env.ReadFile("/proc/loadavg"))[0],
		env.MustRun(binaries[0], "--version"), runtime.Version(), env.MustRun("tmux", "-V"), flags.seed)
	text += "The agents are the real programs. Their model is a scripted mock on loopback. With fewer than 20 samples, p95 is the maximum.\n\n"
	if len(binaries) > 1 {
		text += fmt.Sprintf("The baseline is %s (%s). The two builds alternate after every round. "+
			"Ratio is the current median divided by the baseline median, so below 1 the current build is faster or smaller.\n\n",
			flags.baselinePath, env.MustRun(binaries[1], "--version"))
	}
	return text
}

// readProcField returns the value of the line "label: value" in a /proc file, or "".
func readProcField(env *testenv.Env, path, label string) string {
	for line := range strings.Lines(env.ReadFile(path)) {
		name, value, _ := strings.Cut(line, ":")
		if strings.TrimSpace(name) == label {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func readProcNumber(env *testenv.Env, path, label string) float64 {
	return parseLeadingNumber(env, readProcField(env, path, label))
}

// parseLeadingNumber parses the first field of text. Empty text, which is read
// for a process that has exited, is 0.
func parseLeadingNumber(env *testenv.Env, text string) float64 {
	if text == "" {
		return 0
	}
	field, _, _ := strings.Cut(text, " ")
	value, err := strconv.ParseFloat(field, 64)
	env.RequireNoError(err)
	return value
}

// readMemoryMB sums a field of smaps_rollup, such as Rss or Pss, over pids.
func readMemoryMB(env *testenv.Env, label string, pids ...int) (total float64) {
	for _, pid := range pids {
		total += readProcNumber(env, fmt.Sprintf("/proc/%d/smaps_rollup", pid), label) * 1024 / 1e6
	}
	return total
}

// readCPUTime sums the CPU time of the running threads of pids.
func readCPUTime(env *testenv.Env, pids ...int) (total time.Duration) {
	for _, pid := range pids {
		for _, path := range globPaths(env, fmt.Sprintf("/proc/%d/task/*/schedstat", pid)) {
			total += time.Duration(parseLeadingNumber(env, env.ReadFile(path)))
		}
	}
	if total == 0 {
		env.T.Fatalf("the kernel reports no schedstat for processes %v", pids)
	}
	return total
}

// computeCPURate returns milliseconds of cpuTime for each second of interval.
func computeCPURate(cpuTime, interval time.Duration) float64 {
	return cpuTime.Seconds() * 1000 / interval.Seconds()
}

func globPaths(env *testenv.Env, pattern string) []string {
	paths, err := filepath.Glob(pattern)
	env.RequireNoError(err)
	return paths
}
