package service

import (
	"context"
	"errors"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/team"
	"teams/team/store"
)

// waitRequest describes one blocking call of a caller that has no dispatcher.
type waitRequest struct {
	object string      // what is waited for, for errors
	topic  store.Topic // whose changes cause another attempt
	marker store.Topic // which shows other processes that the caller is idle
	// onIdleHookFeedback receives the output of a TeammateIdle hook that blocks. An error ends the wait.
	onIdleHookFeedback func(feedback string) error
	// attempt reports whether the wait is over. Before it stores a change, it must
	// call endIdle, or the controller could see that change beside an idle caller.
	attempt func(endIdle func()) (done bool, err error)
}

// WaitForMessages is ReceiveMessages, but blocks until there is a message.
func (s *Service) WaitForMessages(ctx context.Context, caller identity.Caller, consume func([]team.Message) error) error {
	return s.wait(ctx, caller, waitRequest{
		object: "a message",
		topic:  store.InboxTopic(caller.Name),
		marker: store.MessageWaitTopic(caller.Name),
		onIdleHookFeedback: func(feedback string) error {
			s.notify(ctx, caller.Name, feedback)
			return nil
		},
		attempt: func(endIdle func()) (bool, error) {
			return s.ReceiveMessages(ctx, caller, func(messages []team.Message) error {
				endIdle()
				return consume(messages)
			})
		},
	})
}

// WaitAndClaimTask is ClaimTask, but blocks until a task, or the one with taskID, can be claimed.
func (s *Service) WaitAndClaimTask(ctx context.Context, caller identity.Caller, taskID string) (assignment *team.Assignment, err error) {
	err = s.wait(ctx, caller, waitRequest{
		object:             "a task",
		topic:              store.TopicTasks,
		marker:             store.TaskWaitTopic(caller.Name),
		onIdleHookFeedback: func(feedback string) error { return errkind.Denied.Errorf("%s", feedback) },
		attempt: func(endIdle func()) (bool, error) {
			assignment, err = s.claimTask(ctx, caller, taskID, team.TaskPatch{}, endIdle)
			if errors.Is(err, team.ErrBlocked) || errors.Is(err, team.ErrNoOpenTask) {
				return false, nil
			}
			return true, err
		},
	})
	return assignment, err
}

func (s *Service) wait(ctx context.Context, caller identity.Caller, request waitRequest) error {
	if done, err := request.attempt(func() {}); done || err != nil {
		return err
	}
	roster, err := s.readRosterFor(caller)
	if err != nil {
		return err
	}
	if !roster.IsAgent(caller.Name) { // an agent's supervisor runs these hooks when its turn ends
		if feedback := s.RunIdleHooks(ctx, caller, roster); feedback != "" {
			if err := request.onIdleHookFeedback(feedback); err != nil {
				return err
			}
		}
	}
	s.recordCommandState(roster, caller.Name, team.Idle)
	defer s.recordCommandState(roster, caller.Name, team.Working)
	defer s.store.PublishChange(store.TopicStatus)
	for {
		if done, err := s.waitWhileSubscribed(ctx, caller, request); done || err != nil {
			return err
		}
	}
}

// waitWhileSubscribed returns false, and no error, if an attempt called endIdle and then did not succeed.
func (s *Service) waitWhileSubscribed(ctx context.Context, caller identity.Caller, request waitRequest) (done bool, err error) {
	subscription, err := s.store.Subscribe(request.topic, store.TopicRoster, request.marker)
	if err != nil {
		return false, err
	}
	defer subscription.Close()
	s.store.PublishChange(store.TopicStatus)
	for {
		if done, err := request.attempt(subscription.Close); done || err != nil || subscription.IsClosed() {
			return done, err
		}
		roster, err := s.store.ReadRoster()
		if err != nil {
			return false, err
		}
		if roster.Run.Outcome != nil {
			return false, errkind.NotFound.Errorf("team %s has ended", s.Name())
		}
		select {
		case <-subscription.C:
		case <-ctx.Done():
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				return false, errkind.Timeout.Errorf("timed out waiting for %s for %s", request.object, caller.Name)
			}
			return false, ctx.Err()
		}
	}
}

// recordCommandState journals the state of a command member, whose supervisor cannot observe it.
func (s *Service) recordCommandState(roster *team.Roster, name string, state team.State) {
	if member := roster.FindMember(name); member != nil && member.Agent == team.Command && s.store.Leases().IsSupervisorRunning(name) {
		s.store.Journal().Append(team.Event{Kind: team.StateChanged, By: name, Member: name, State: state})
	}
}
