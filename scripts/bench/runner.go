package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"sync"

	"teams/internal/mockmodel"
	"teams/internal/testenv"
)

// runner executes one benchmark for one build.
type runner struct {
	*testenv.StandaloneT
	*table
	options
	binary     string
	isBaseline bool
	// yield suspends this runner while the other build's runner executes one round.
	// It returns false if the benchmark is aborted.
	yield func(struct{}) bool
}

// runInterleaved runs measure once for each of binaries, as coroutines that switch in
// runner.rounds. Only one runs at a time, and drift in machine speed affects both equally.
// It returns a table for each binary, and cleans up all processes and files even if ctx is cancelled.
func runInterleaved(ctx context.Context, measure func(*runner), binaries []string, flags options) ([]*table, error) {
	scope := new(testenv.StandaloneT)
	defer scope.Close()
	var runners []*runner
	var tables []*table
	for index, binary := range binaries {
		results := new(table)
		tables = append(tables, results)
		runners = append(runners, &runner{StandaloneT: scope, table: results, options: flags, binary: binary, isBaseline: index > 0})
	}
	done := make(chan error, 1)
	go func() { done <- scheduleRoundRobin(runners, measure) }()
	select {
	case err := <-done:
		return tables, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// scheduleRoundRobin resumes each runner in turn, until all have returned or one has failed.
func scheduleRoundRobin(runners []*runner, measure func(*runner)) error {
	var stepErr error
	var runQueue []func() (struct{}, bool)
	for _, bench := range runners {
		resume, stop := iter.Pull(func(yield func(struct{}) bool) {
			bench.yield = yield
			stepErr = testenv.RunStep(func() { measure(bench) })
			if stepErr != nil && bench.isBaseline {
				stepErr = fmt.Errorf("baseline: %w", stepErr)
			}
		})
		defer stop()
		runQueue = append(runQueue, resume)
	}
	for len(runQueue) > 0 {
		resume := runQueue[0]
		runQueue = runQueue[1:]
		if _, isSuspended := resume(); isSuspended {
			runQueue = append(runQueue, resume)
		}
		if stepErr != nil {
			return stepErr
		}
	}
	return nil
}

// rounds iterates over scaleCount(defaultCount) round indexes. The other build runs before
// each round and after the last, so neither build's set-up or teardown separates a pair of
// samples. Only the benchmark's own goroutine can use it.
func (r *runner) rounds(defaultCount int) iter.Seq[int] {
	return r.exactRounds(r.scaleCount(defaultCount))
}

// exactRounds is rounds for a count that is not scaled.
func (r *runner) exactRounds(count int) iter.Seq[int] {
	return func(runRound func(int) bool) {
		for index := range count {
			r.switchBuild()
			if !runRound(index) {
				return
			}
		}
		r.switchBuild()
	}
}

func (r *runner) switchBuild() {
	if !r.yield(struct{}{}) {
		r.Fatalf("aborted because the benchmark failed for the other build")
	}
}

// scaleCount applies -scale and -quick to a sample count. The result is at least 1.
func (r *runner) scaleCount(defaultCount int) int {
	factor := r.scale
	if r.quick {
		factor /= 2
	}
	return max(1, int(math.Round(float64(defaultCount)*factor)))
}

// runScoped calls step with a runner whose environments are cleaned up when step returns.
func (r *runner) runScoped(step func(*runner)) {
	scoped := *r
	scoped.StandaloneT = new(testenv.StandaloneT)
	r.Cleanup(scoped.Close)
	defer scoped.Close()
	step(&scoped)
}

// newRandom returns a generator that depends only on the seed and stream.
func (r *runner) newRandom(stream int) *rand.Rand {
	return rand.New(rand.NewPCG(r.seed, uint64(stream)))
}

// newEnv returns an environment in which teams is this runner's build.
func (r *runner) newEnv() *testenv.Env {
	env := testenv.New(r)
	env.LinkProgram("teams", r.binary)
	return env
}

// startModel starts a mock model server that is closed at cleanup.
func (r *runner) startModel(script func(mockmodel.Request) mockmodel.Reply) *mockmodel.Server {
	model := mockmodel.NewServer(script)
	r.Cleanup(model.Close)
	return model
}

// runConcurrently calls step for all items concurrently. It is for set-up and for counts,
// never for timing.
func runConcurrently[Item any](t testenv.T, items []Item, step func(int, Item)) {
	errs := make([]error, len(items))
	var group sync.WaitGroup
	for index, item := range items {
		group.Go(func() { errs[index] = testenv.RunStep(func() { step(index, item) }) })
	}
	group.Wait()
	if err := errors.Join(errs...); err != nil {
		t.Fatalf("%v", err)
	}
}
