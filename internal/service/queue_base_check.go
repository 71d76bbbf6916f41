package service

import (
	"context"
	"errors"

	"teams/internal/logging"
	"teams/team"
	"teams/team/store"
)

const maxWarningOutputBytes = 2000

// checkBase runs the team's check once before any task is merged, and warns the user and the lead if it fails.
func (w *queueWorker) checkBase(ctx context.Context) error {
	roster, err := w.store.ReadRoster()
	if err != nil || roster.Check == "" || w.store.ReadQueue().BaseCheck != nil {
		return err
	}
	failure, err := w.runBaseCheck(ctx, roster)
	if ctx.Err() != nil {
		return nil
	}
	var result team.BaseCheck
	if failure != "" {
		result.Warning = "the check already fails on the base commit, and no task is completed until it passes: " +
			team.Truncate(failure, maxWarningOutputBytes)
		w.store.ReportWarning(ctx, result.Warning)
		if roster.IsAgent(roster.Lead) {
			notice := team.Message{Text: "Warning: " + result.Warning, Deferred: true}
			logging.WarnOnError(w.store.Inbox(roster.Lead).AppendNotice(ctx, notice), "send notice", "recipient", roster.Lead)
		}
	}
	return errors.Join(err, w.store.UpdateQueue(ctx, func(queue *team.Queue) error {
		queue.BaseCheck = &result
		return nil
	}))
}

func (w *queueWorker) runBaseCheck(ctx context.Context, roster *team.Roster) (failure string, err error) {
	if roster.HasWorktrees() {
		base, err := w.Repo(roster).ReadTip(ctx)
		if err != nil {
			return "", err
		}
		return w.CheckCommit(ctx, roster, base)
	}
	err = w.sharedCheck.Run(ctx, roster.Members[0].Name)
	if refusal, isRefusal := errors.AsType[*refusalError](err); isRefusal {
		return refusal.reason, nil
	}
	return "", err
}

// WaitForBaseCheck returns the warning that the team's check fails on the base commit, or "" if it passes.
func (s *Service) WaitForBaseCheck(ctx context.Context) (warning string, err error) {
	subscription, err := s.store.Subscribe(store.TopicQueue)
	if err != nil {
		return "", err
	}
	defer subscription.Close()
	for {
		queue, err := s.store.ReadQueueAfterChange(ctx)
		if err != nil {
			return "", err
		}
		if queue.BaseCheck != nil {
			return queue.BaseCheck.Warning, nil
		}
		select {
		case <-subscription.C:
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}
