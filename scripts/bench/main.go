// Command bench measures the teams binary and prints Markdown tables. The agents are the
// real programs, and their model is a mock. It requires Linux.
//
//	go run ./scripts/bench [-baseline PATH] [-quick] [-scale F] [-seed N] [SUITE | SUITE/BENCHMARK]...
//
// With -baseline it also measures the binary at PATH, alternating between the two builds
// after every round, and adds the ratio of their medians to each row. It exits with
// code 1 if a benchmark fails; no measured value affects the exit code.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"teams/internal/testenv"
)

// benchmark produces one table.
type benchmark struct {
	name, title string
	measure     func(*runner)
}

// supportsBaseline is false for the native suite, whose reference is Claude Code's agent teams.
func (b benchmark) supportsBaseline() bool { return !strings.HasPrefix(b.name, "native/") }

func listBenchmarks() []benchmark {
	return []benchmark{
		{"core/startup", "Process start-up", measureStartup},
		{"core/panes", "Opening panes", measurePaneLaunch},
		{"core/commands", "Commands, tools and hooks at two team sizes", measureCommands},
		{"core/claims", "Claims and gates", measureClaims},
		{"core/worktrees", "Tasks in worktrees", measureWorktrees},
		{"core/crashes", "Task reassignment after a crash", measureCrashRecovery},
		{"core/idle", "Idle supervisors", measureIdleSupervisors},
		{"core/terminal", "The in-process terminal", measureInProcessTerminal},
		{"queue/batches", "Simultaneous completions in the merge queue", measureQueueBatches},
		{"queue/scaling", "The cost of a completion at two repository sizes", measureQueueScaling},
		{"agents/hooks", "Hook overhead of a tool call", measureHookOverhead},
		{"agents/approvals", "A teammate's approval request", measureApprovalLatency},
		{"agents/wake", "Message delivery to Codex, OpenCode and Gemini CLI", measureOtherAgentDelivery},
		{"agents/suspension", "A teammate that has been idle for long", measureSuspension},
		{"steering/interrupt", "An interrupt during a command", measureInterruptLatency},
		{"recovery/outage", "Recovery from an API outage", measureOutageRecovery},
		{"recovery/limit", "Waiting for a usage limit", measureLimitRecovery},
		{"remote/latency", "A claim, a message and a key over ssh", measureRemoteLatency},
		{"remote/start", "Starting members on one ssh host", measureRemoteStart},
		{"remote/scale", "A team of remote members at the size limits", measureRemoteScale},
		{"native/tokens", "Claude Code's native teams: billed input", compareBilledInput},
		{"native/fork", "Claude Code's native teams: billed input of a review", compareBilledReview},
		{"native/messages", "Claude Code's native teams: a message to an idle member", compareMessageLatency},
		{"native/handoff", "Claude Code's native teams: from a task to its dependent", compareHandoffLatency},
		{"native/start", "Claude Code's native teams: starting three teammates", compareTeamStart},
		{"native/costs", "Claude Code's native teams: busy members, idle members and schemas", compareCosts},
		{"native/job", "Claude Code's native teams: a complete job", compareJob},
	}
}

// options holds the flags that affect measurements.
type options struct {
	baselinePath string
	quick        bool
	scale        float64
	seed         uint64
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	var flags options
	flag.StringVar(&flags.baselinePath, "baseline", "",
		"also measure the teams binary at this `path`, interleaved with the current build; the default suites are core and agents")
	flag.BoolVar(&flags.quick, "quick", false,
		"use half the samples, a tenth of the journal and shorter idle intervals, and skip tmuxinator and tmuxp; the default suite is core")
	flag.Float64Var(&flags.scale, "scale", 1, "multiply every sample count by this `factor`; 0 takes one sample")
	flag.Uint64Var(&flags.seed, "seed", 1, "the random seed for inputs and jitter")
	generatorMode := flag.String("generate", "", "run as a member of core/terminal, in this `mode`: echo or flood")
	flag.Usage = printUsage
	flag.Parse()
	if *generatorMode != "" {
		if err := runOutputGenerator(*generatorMode); err != nil {
			log.Fatal(err)
		}
		return
	}
	selected, err := selectBenchmarks(flag.Args(), flags)
	if err != nil {
		log.Print(err)
		printUsage()
		os.Exit(2)
	}
	if err := runBenchmarks(selected, flags); err != nil {
		log.Fatal(err)
	}
}

func printUsage() {
	fmt.Fprintln(os.Stderr, "usage: go run ./scripts/bench [flags] [SUITE | SUITE/BENCHMARK]...")
	flag.PrintDefaults()
	for _, entry := range listBenchmarks() {
		fmt.Fprintf(os.Stderr, "  %-17s %s\n", entry.name, entry.title)
	}
}

// selectBenchmarks returns the benchmarks that names select, or the default suites for flags.
func selectBenchmarks(names []string, flags options) ([]benchmark, error) {
	switch {
	case len(names) > 0:
	case flags.quick:
		names = []string{"core"}
	case flags.baselinePath != "":
		names = []string{"core", "agents"}
	default:
		needsRoot := func(entry benchmark) bool { return strings.HasPrefix(entry.name, "remote/") && !canRunRemoteSuite() }
		return slices.DeleteFunc(listBenchmarks(), needsRoot), nil
	}
	var selected []benchmark
	for _, name := range names {
		matches := slices.DeleteFunc(listBenchmarks(), func(entry benchmark) bool {
			return entry.name != name && !strings.HasPrefix(entry.name, name+"/")
		})
		if len(matches) == 0 {
			return nil, fmt.Errorf("unknown suite or benchmark %q", name)
		}
		if flags.baselinePath != "" && !matches[0].supportsBaseline() {
			return nil, fmt.Errorf("%s does not support -baseline: it compares teams with Claude Code's native teams", name)
		}
		selected = append(selected, matches...)
	}
	return selected, nil
}

func runBenchmarks(selected []benchmark, flags options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	scope := new(testenv.StandaloneT)
	defer scope.Close()
	var binaries []string
	err := testenv.RunStep(func() {
		env := testenv.New(scope)
		binaries = installBinaries(env, flags.baselinePath)
		fmt.Printf("### Machine and versions\n\n%s", describeMachine(env, binaries, flags))
	})
	if err != nil {
		return err
	}
	var failedNames []string
	for _, entry := range selected {
		startedAt := time.Now()
		tables, err := runInterleaved(ctx, entry.measure, binaries, flags)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		fmt.Printf("### %s\n\n%s", entry.title, formatTables(tables))
		log.Printf("%s took %.0f s", entry.name, time.Since(startedAt).Seconds())
		if err != nil {
			failedNames = append(failedNames, entry.name)
			log.Printf("%s: %v", entry.name, err)
			fmt.Print("This table is incomplete: the benchmark failed.\n\n")
		}
	}
	if len(failedNames) > 0 {
		return fmt.Errorf("failed benchmarks: %s", strings.Join(failedNames, ", "))
	}
	return nil
}

// installBinaries copies the current build, and then baselinePath if it is set, into env and
// returns the copies' paths. The copies share a file system and a page cache state, and a
// rebuild during the run does not affect them.
func installBinaries(env *testenv.Env, baselinePath string) []string {
	env.UseTeams()
	sourcePaths := []string{filepath.Join(env.BinDir, "teams")}
	if baselinePath != "" {
		sourcePaths = append(sourcePaths, baselinePath)
	}
	var binaries []string
	for index, sourcePath := range sourcePaths {
		content, err := os.ReadFile(sourcePath)
		env.RequireNoError(err)
		binary := fmt.Sprintf("%s/build%d/teams", env.Root, index)
		env.RequireNoError(os.Mkdir(filepath.Dir(binary), 0o700))
		env.RequireNoError(os.WriteFile(binary, content, 0o700))
		binaries = append(binaries, binary)
	}
	return binaries
}
