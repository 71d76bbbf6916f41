package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/team"
)

// SendMessage sends text to a member, "lead", "all" or the user. With an error,
// the receipts name the inboxes that it did reach.
func (s *Service) SendMessage(ctx context.Context, caller identity.Caller, to, text string) ([]team.Receipt, error) {
	return s.send(ctx, caller, to, team.Message{Text: text})
}

// SendDeferredMessage is SendMessage for a message that does not wake its recipient.
func (s *Service) SendDeferredMessage(ctx context.Context, caller identity.Caller, to, text string) error {
	_, err := s.send(ctx, caller, to, team.Message{Text: text, Deferred: true})
	return err
}

func (s *Service) send(ctx context.Context, caller identity.Caller, to string, message team.Message) ([]team.Receipt, error) {
	if err := validateMessage(caller, message.Text); err != nil {
		return nil, err
	}
	roster, err := s.readRosterFor(caller)
	if err != nil {
		return nil, err
	}
	recipients, err := roster.ResolveRecipients(caller.Name, to)
	if err != nil {
		return nil, err
	}
	message.From = caller.Name
	if sender := roster.FindMember(caller.Name); sender != nil {
		message.Color = sender.Color
	}
	if caller.IsUser() {
		s.store.RunState().ResetReplyCounters()
	} else if roster.IsAgent(caller.Name) && !message.Deferred {
		if err := s.checkReplyLimit(ctx, roster, caller.Name, recipients); err != nil {
			return nil, err
		}
	}
	receipts, err := s.appendToInboxes(ctx, roster, recipients, message)
	if !message.Deferred {
		s.recordHistory(roster, caller.Name, team.NewSentEntries(receipts, message.Text))
	}
	if len(receipts) > 0 && roster.IsAgent(caller.Name) && slices.Contains(recipients, roster.EscalationTarget(caller.Name)) {
		s.store.RunState().RecordTurnReport(caller.Name, message.Text)
	}
	return receipts, err
}

func validateMessage(caller identity.Caller, text string) error {
	if caller.IdentityMismatch {
		return errkind.Denied.Errorf("this runs inside the member %s, which cannot send as the user or as another member; keep %s=%[1]s",
			caller.Name, team.MemberVar)
	}
	if strings.TrimSpace(text) == "" {
		return errkind.Usage.Errorf("the message is empty")
	}
	return team.CheckText("the message", text)
}

func (s *Service) appendToInboxes(
	ctx context.Context, roster *team.Roster, recipients []string, message team.Message,
) (receipts []team.Receipt, err error) {
	ids, errs := s.store.AppendToInboxes(ctx, recipients, message)
	for index, recipient := range recipients {
		if errs[index] != nil {
			err = errors.Join(err, fmt.Errorf("not sent to %s: %w", recipient, errs[index]))
			continue
		}
		receipt := team.Receipt{To: recipient, ID: ids[index]}
		if member := roster.FindMember(recipient); member != nil {
			receipt.State = s.store.Statuses().Observe(*member).State
		}
		receipts = append(receipts, receipt)
	}
	return receipts, err
}

func (s *Service) checkReplyLimit(ctx context.Context, roster *team.Roster, sender string, recipients []string) error {
	var replyCount int
	err := s.store.RunState().UpdateReplyCounters(ctx, func(counters team.ReplyCounters) {
		replyCount = counters.RecordSend(roster, sender, recipients, time.Now())
	})
	if err != nil || replyCount <= team.MaxReplies || recipients[0] == team.User {
		return err
	}
	if replyCount == team.MaxReplies+1 {
		s.store.ReportWarning(ctx, fmt.Sprintf("rate limit: %s has replied to other agents %d times with no task completed, "+
			"so its messages are refused; send a message to any member to reset the limit", sender, team.MaxReplies))
	}
	return errkind.Denied.Errorf("rate limit: not sent. You have replied to other agents %d times with no task completed; "+
		"stop replying, and finish your work or end your turn", team.MaxReplies)
}

// SendNotice sends text from team.System. It succeeds in an inbox that is full for other senders.
func (s *Service) SendNotice(ctx context.Context, caller identity.Caller, to, text string) error {
	return s.sendNotice(ctx, caller, to, team.Message{Text: text})
}

// SendDeferredNotice is SendNotice for a notice that does not wake its recipient.
func (s *Service) SendDeferredNotice(ctx context.Context, caller identity.Caller, to, text string) error {
	return s.sendNotice(ctx, caller, to, team.Message{Text: text, Deferred: true})
}

func (s *Service) sendNotice(ctx context.Context, caller identity.Caller, to string, notice team.Message) error {
	if err := requireSystem(caller, "send a notice"); err != nil {
		return err
	}
	return s.store.Inbox(to).AppendNotice(ctx, notice)
}

// ListPendingMessages returns the caller's undelivered messages, oldest first.
func (s *Service) ListPendingMessages(ctx context.Context, caller identity.Caller) ([]team.Message, error) {
	return s.store.Inbox(caller.Name).ListPending(ctx)
}

// AckMessages removes messages from the caller's inbox, after the caller has received them.
func (s *Service) AckMessages(ctx context.Context, caller identity.Caller, messages []team.Message) error {
	return s.store.Inbox(caller.Name).Ack(ctx, messages)
}

// ReceiveMessages passes the caller's undelivered messages, if any, to consume, and
// acknowledges them if that succeeds. Readers of one inbox are serialized.
func (s *Service) ReceiveMessages(ctx context.Context, caller identity.Caller, consume func([]team.Message) error) (bool, error) {
	lease, err := s.store.Leases().AcquireInboxReader(ctx, caller.Name)
	if err != nil {
		return false, err
	}
	defer lease.Release()
	messages, err := s.ListPendingMessages(ctx, caller)
	if err != nil || len(messages) == 0 {
		return false, err
	}
	if err := consume(messages); err != nil {
		return true, err
	}
	return true, s.AckMessages(context.WithoutCancel(ctx), caller, messages)
}

// ConsumeTurnReport returns what the caller has reported since the last call.
func (s *Service) ConsumeTurnReport(_ context.Context, caller identity.Caller) team.TurnReport {
	return s.store.RunState().ConsumeTurnReport(caller.Name)
}
