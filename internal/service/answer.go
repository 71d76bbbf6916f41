package service

import (
	"context"
	"errors"
	"slices"
	"strings"

	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/team"
	"teams/team/store"
)

// InterruptBeforeMessage is Interrupt for the recipients of text. It interrupts none if text cannot be sent.
func (s *Service) InterruptBeforeMessage(ctx context.Context, caller identity.Caller, to, text string) error {
	if err := validateMessage(caller, text); err != nil {
		return err
	}
	_, err := s.Interrupt(ctx, caller, to)
	return err
}

// AnswerUser sends the user answer.Text, the final message of the turn in which the caller received
// questions. It sends nothing that the caller has already said with a message of its own.
func (s *Service) AnswerUser(ctx context.Context, caller identity.Caller, questions []team.Message, answer team.Answer) error {
	reply := team.Message{Text: answer.Text}
	isAwaited := false
	for _, question := range questions {
		reply.ReplyTo = append(reply.ReplyTo, question.ID)
		isAwaited = isAwaited || question.AwaitsReply
	}
	isEmpty := answer.Text == "" || strings.EqualFold(strings.TrimRight(answer.Text, "."), "ok")
	if isEmpty && !isAwaited {
		return nil
	}
	if sent := s.findOwnReply(ctx, caller, questions[0]); sent != "" && (isEmpty || sent == answer.Text) {
		return nil
	}
	if answer.Text == "" {
		reply.Text = caller.Name + " did not answer: " + answer.AbsenceReason
		return s.sendNotice(ctx, identity.System(), team.User, reply)
	}
	_, err := s.send(ctx, caller, team.User, reply)
	return err
}

// findOwnReply returns the last text that the caller has sent to the user since question, or "".
func (s *Service) findOwnReply(ctx context.Context, caller identity.Caller, question team.Message) string {
	const maxEventCount = 100
	for _, event := range slices.Backward(s.ListRecentEvents(ctx, caller, maxEventCount)) {
		switch message := event.Message; {
		case message == nil:
		case message.ID == question.ID:
			return ""
		case event.Member == team.User && len(message.ReplyTo) == 0:
			return strings.TrimSpace(message.Text)
		}
	}
	return ""
}

// SendAndWait is SendMessage, and then passes each recipient's answer to consume as it arrives.
// A deadline of ctx bounds only the wait. Only the user may call it.
func (s *Service) SendAndWait(ctx context.Context, caller identity.Caller, to, text string, consume func(team.Message) error) error {
	if err := caller.RequireUser("wait for an answer with `send --wait`"); err != nil {
		return err
	}
	wait := answerWait{service: s, journal: s.store.Journal().NewTailReader(0), consume: consume}
	wait.unanswered, wait.failures = s.send(context.WithoutCancel(ctx), caller, to, team.Message{Text: text, AwaitsReply: true})
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() { // killed processes publish no change
		if s.store.Leases().WaitUntilNotLive(ctx) == nil {
			cancel(team.NewEndedError(s.Name()))
		}
	}()
	err := s.waitUntil(ctx, store.TopicAll, func() (bool, error) { return wait.collectAnswers(context.WithoutCancel(ctx)) })
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		err = errkind.Timeout.Errorf("timed out waiting for %s; a later answer goes to `teams inbox`", wait.unanswered[0].To)
	case errors.Is(err, context.Canceled):
		err = context.Cause(ctx)
	}
	return errors.Join(wait.failures, err)
}

// answerWait reads answers from the journal, so that another reader of the user's inbox cannot take them.
type answerWait struct {
	service    *Service
	journal    *store.JournalReader
	consume    func(team.Message) error
	unanswered []team.Receipt
	failures   error
}

// collectAnswers handles the new answers, and reports whether no other can arrive.
func (w *answerWait) collectAnswers(ctx context.Context) (isDone bool, err error) {
	roster, err := w.service.store.ReadRoster()
	if err != nil {
		return false, err
	}
	statuses := w.service.store.Statuses().ObserveByName(roster) // first, because a member can answer and then exit
	for event, err := range w.journal.Events() {
		if err == nil && event.Message != nil && event.Member == team.User {
			err = w.handleMessage(ctx, *event.Message)
		}
		if err != nil {
			return false, err
		}
	}
	w.unanswered = slices.DeleteFunc(w.unanswered, func(receipt team.Receipt) bool {
		status := statuses[receipt.To]
		isAbsent := !status.StartPending && (!status.SupervisorRunning || status.Exited)
		if isAbsent {
			w.failures = errors.Join(w.failures, errkind.NotFound.Errorf("%s is not running, and has not answered", receipt.To))
		}
		return isAbsent
	})
	return len(w.unanswered) == 0, nil
}

func (w *answerWait) handleMessage(ctx context.Context, message team.Message) error {
	index := slices.IndexFunc(w.unanswered, func(receipt team.Receipt) bool {
		return slices.Contains(message.ReplyTo, receipt.ID) || len(message.ReplyTo) == 0 && message.From == receipt.To
	})
	if index < 0 {
		return nil
	}
	w.unanswered = slices.Delete(w.unanswered, index, index+1)
	if message.From == team.System {
		w.failures = errors.Join(w.failures, errkind.Failed.Errorf("%s", message.Text))
	} else if err := w.consume(message); err != nil {
		return err
	}
	logging.WarnOnError(w.service.store.Inbox(team.User).Ack(ctx, []team.Message{message}), "acknowledge answer")
	return nil
}
