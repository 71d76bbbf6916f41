package mergequeue

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"teams/internal/teamtest"
)

const checkDuration = time.Minute

var errCheckFailed = errors.New("the check failed")

// fakeBranch represents a change as one letter, and a commit as the letters that it contains.
type fakeBranch struct {
	head       string
	fails      func(commit string) bool
	testCount  int
	flakyCount int
}

func (b *fakeBranch) ReadHead(context.Context) (string, error) { return b.head, nil }

func (b *fakeBranch) Apply(_ context.Context, parent, change string) (string, error) {
	if strings.Contains(parent, strings.ToLower(change)) {
		return "", errors.New("conflict")
	}
	return parent + change, nil
}

func (b *fakeBranch) Test(ctx context.Context, batch Batch[string]) error {
	b.testCount++
	select {
	case <-time.After(checkDuration):
	case <-ctx.Done():
		return ctx.Err()
	}
	if b.fails != nil && b.fails(batch.Tip) {
		return errCheckFailed
	}
	return nil
}

func (b *fakeBranch) Advance(_ context.Context, batch Batch[string]) error {
	if b.head != batch.Head {
		return ErrHeadMoved
	}
	b.head = batch.Tip
	return nil
}

func (b *fakeBranch) ReportFlakyFailure(context.Context, error) { b.flakyCount++ }

// submitAll submits each letter of changes in order, all during the first check, and returns the refused ones.
func submitAll(t *testing.T, branch *fakeBranch, changes string) (refused string) {
	t.Helper()
	queue := New(branch)
	errs := make([]error, len(changes))
	var group sync.WaitGroup
	for index, change := range changes {
		group.Go(func() { _, errs[index] = queue.Submit(t.Context(), string(change)) })
		synctest.Wait()
	}
	group.Wait()
	for index, err := range errs {
		if err != nil {
			refused += changes[index : index+1]
		}
	}
	return refused
}

func TestSimultaneousChangesShareOneCheck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		branch := &fakeBranch{}
		teamtest.RequireEqual(t, submitAll(t, branch, "abcdefgh"), "")
		teamtest.RequireEqual(t, branch.head, "abcdefgh")
		teamtest.RequireEqual(t, branch.testCount, 2)
	})
}

func TestBisectionRefusesExactlyTheBadChanges(t *testing.T) {
	const changes = "abcdefgh"
	for badSet := range 1 << len(changes) {
		var bad, good string
		for index, change := range changes {
			if badSet>>index&1 == 1 {
				bad += string(change)
			} else {
				good += string(change)
			}
		}
		synctest.Test(t, func(t *testing.T) {
			branch := &fakeBranch{fails: func(commit string) bool { return strings.ContainsAny(commit, bad) }}
			teamtest.RequireEqual(t, submitAll(t, branch, changes), bad)
			teamtest.RequireEqual(t, branch.head, good)
			teamtest.RequireEqual(t, branch.flakyCount, 0)
			if len(bad) == 1 && branch.testCount > 8 {
				t.Errorf("finding %s took %d checks, expected at most 8", bad, branch.testCount)
			}
		})
	}
}

func TestLaterOfTwoIncompatibleChangesIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		branch := &fakeBranch{fails: func(commit string) bool { return strings.Contains(commit, "b") && strings.Contains(commit, "d") }}
		teamtest.RequireEqual(t, submitAll(t, branch, "abcde"), "d")
	})
}

func TestConflictCountsOnlyAgainstMergedChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		branch := &fakeBranch{fails: func(commit string) bool { return strings.Contains(commit, "b") }}
		teamtest.RequireEqual(t, submitAll(t, branch, "abcBC"), "bC")
		teamtest.RequireEqual(t, branch.head, "acB")
	})
}

func TestFlakyBatchRefusesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		branch := &fakeBranch{}
		branch.fails = func(string) bool { return branch.testCount == 2 }
		teamtest.RequireEqual(t, submitAll(t, branch, "abcde"), "")
		teamtest.RequireEqual(t, branch.flakyCount, 1)
	})
}

func TestMovedHeadIsTestedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		branch := &fakeBranch{}
		branch.fails = func(string) bool {
			branch.head = "x"
			return false
		}
		teamtest.RequireEqual(t, submitAll(t, branch, "a"), "")
		teamtest.RequireEqual(t, fmt.Sprint(branch.head, branch.testCount), "xa2")
	})
}

func TestCancelledChangeLeavesItsBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		branch := &fakeBranch{}
		queue := New(branch)
		var group sync.WaitGroup
		for index, timeout := range []time.Duration{time.Hour, checkDuration * 3 / 2, checkDuration / 2, time.Hour} {
			group.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), timeout)
				defer cancel()
				_, err := queue.Submit(ctx, "abcd"[index:index+1])
				if isTimedOut := errors.Is(err, context.DeadlineExceeded); isTimedOut != (timeout < time.Hour) {
					t.Errorf("change %d with timeout %s returned %v", index, timeout, err)
				}
			})
			synctest.Wait()
		}
		group.Wait()
		teamtest.RequireEqual(t, branch.head, "ad")
	})
}

func TestSharedCheckStartsAfterEachCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runCount := 0
		check := NewSharedCheck(func(context.Context, string) error {
			runCount++
			time.Sleep(checkDuration)
			return fmt.Errorf("run %d", runCount)
		})
		var group sync.WaitGroup
		for _, expected := range []string{"run 1", "run 2", "run 2"} {
			group.Go(func() { teamtest.RequireEqual(t, check.Run(t.Context(), "ann").Error(), expected) })
			synctest.Wait()
		}
		group.Wait()
	})
}

func TestBatchWaitsBrieflyForExpectedChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		branch := &fakeBranch{}
		queue := New(branch)
		queue.Expect("b")
		queue.Expect("never submitted")
		var group sync.WaitGroup
		for _, change := range []string{"a", "b"} {
			group.Go(func() {
				_, err := queue.Submit(t.Context(), change)
				teamtest.RequireNoError(t, err)
			})
			time.Sleep(gatherTimeout / 2)
		}
		group.Wait()
		teamtest.RequireEqual(t, fmt.Sprint(branch.head, branch.testCount), "ab1")
	})
}
