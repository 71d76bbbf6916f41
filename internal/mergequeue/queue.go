// Package mergequeue advances a branch only to commits that have passed their gates.
// Changes that wait together are tested as one batch, and a failing batch is bisected.
// The package has no stored state and runs no program; a Branch does both.
package mergequeue

import (
	"context"
	"errors"
)

// ErrHeadMoved is returned by Branch.Advance if another writer has moved the branch.
var ErrHeadMoved = errors.New("the branch has moved")

// Candidate is a change, and the commit that it has on top of its predecessors in a batch.
type Candidate[Change any] struct {
	Change Change
	// Commit is "" if the change modifies nothing.
	Commit string
}

// Batch is a sequence of candidates. Head is the commit before the first, and Tip the commit after the last.
type Batch[Change any] struct {
	Head, Tip  string
	Candidates []Candidate[Change]
}

// Branch is the branch that a Queue advances.
type Branch[Change any] interface {
	ReadHead(ctx context.Context) (string, error)
	// Apply returns a commit of change whose parent is parent, or "" if change modifies nothing.
	Apply(ctx context.Context, parent string, change Change) (string, error)
	// Test returns an error unless batch.Tip passes the gates of every candidate.
	Test(ctx context.Context, batch Batch[Change]) error
	// Advance moves the branch from batch.Head to batch.Tip.
	Advance(ctx context.Context, batch Batch[Change]) error
	// ReportFlakyFailure receives the error of a batch whose changes all passed when it was bisected.
	ReportFlakyFailure(ctx context.Context, err error)
}

// Queue merges changes into a Branch, in the order of their submission.
type Queue[Change comparable] struct {
	branch  Branch[Change]
	batcher batcher[Change]
}

// New returns an empty queue for branch.
func New[Change comparable](branch Branch[Change]) *Queue[Change] {
	queue := &Queue[Change]{branch: branch}
	queue.batcher.process = func(ctx context.Context, requests []*request[Change]) { queue.merge(ctx, requests) }
	return queue
}

// Expect announces a change that is being prepared, so that it can join the next batch.
// The caller submits it, or calls cancel.
func (q *Queue[Change]) Expect(change Change) (cancel func()) { return q.batcher.expect(change) }

// Submit blocks until change is on the branch, and returns its commit. An error is the
// result of change alone on the branch's head, or ctx's cause; change is then not merged.
func (q *Queue[Change]) Submit(ctx context.Context, change Change) (commit string, err error) {
	return q.batcher.submit(ctx, change)
}

// merge tests requests as one batch, and bisects it if it fails. It reports whether all were merged.
func (q *Queue[Change]) merge(ctx context.Context, requests []*request[Change]) bool {
	batch, included := q.buildBatch(ctx, requests)
	if len(included) == 0 {
		return false
	}
	testErr := q.branch.Test(ctx, batch)
	err := testErr
	if err == nil && ctx.Err() == nil {
		err = q.branch.Advance(context.WithoutCancel(ctx), batch)
		if err == nil {
			for index, merged := range included {
				merged.resolve(batch.Candidates[index].Commit, nil)
			}
			return len(included) == len(requests)
		}
	}
	switch {
	case ctx.Err() != nil || errors.Is(err, ErrHeadMoved):
		return false
	case len(included) == 1:
		included[0].resolve("", err)
		return false
	}
	areAllMerged := q.bisect(ctx, included)
	if areAllMerged && testErr != nil {
		q.branch.ReportFlakyFailure(ctx, testErr)
	}
	return areAllMerged && len(included) == len(requests)
}

// bisect merges the halves of requests, which have failed together. It reports whether all were merged.
func (q *Queue[Change]) bisect(ctx context.Context, requests []*request[Change]) bool {
	first, second := requests[:len(requests)/2], requests[len(requests)/2:]
	isFirstMerged := q.merge(ctx, first)
	if isFirstMerged && len(second) > 1 {
		return q.bisect(ctx, second) // as a whole it has the tree that has just failed
	}
	return q.merge(ctx, second) && isFirstMerged
}

// buildBatch applies requests to the branch's head in order. It resolves a request that
// cannot be applied to the head. One that conflicts with a predecessor waits for that one's result.
func (q *Queue[Change]) buildBatch(ctx context.Context, requests []*request[Change]) (batch Batch[Change], included []*request[Change]) {
	head, headErr := q.branch.ReadHead(ctx)
	batch = Batch[Change]{Head: head, Tip: head}
	for _, next := range requests {
		commit, err := "", headErr
		if err == nil {
			commit, err = q.branch.Apply(ctx, batch.Tip, next.input)
		}
		switch {
		case ctx.Err() != nil:
			return batch, nil
		case err == nil:
			included = append(included, next)
			batch.Candidates = append(batch.Candidates, Candidate[Change]{Change: next.input, Commit: commit})
			if commit != "" {
				batch.Tip = commit
			}
		case batch.Tip == head:
			next.resolve("", err)
		}
	}
	return batch, included
}
