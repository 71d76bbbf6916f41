package supervisor

import (
	"context"
	"strings"

	"teams/internal/agent"
	"teams/internal/prompt"
	"teams/team"
)

// userQuestion is a message from the user that the agent has received, and has yet to answer.
type userQuestion struct {
	message team.Message
	// earlierTurnEnds is the number of queued turn ends that precede the turn that received it.
	earlierTurnEnds int
}

// countEarlierTurnEnds returns the number of queued turn ends that precede the latest turn.
func (m *stateMachine) countEarlierTurnEnds() int {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.state.Turn == TurnActive {
		return len(m.turnEnds)
	}
	return max(0, len(m.turnEnds)-1)
}

// recordQuestions keeps the user's messages among delivered until the end of the turn that received them.
func (d *dispatcher) recordQuestions(delivered []team.Message) {
	for _, message := range delivered {
		if message.From == team.User {
			d.questions = append(d.questions, userQuestion{message, d.machine.countEarlierTurnEnds()})
		}
	}
}

// answerUser sends the user the final message of a turn that received a message from the user, and
// reports whether end is such a turn. A turn that is to be retried keeps its questions.
func (d *dispatcher) answerUser(ctx context.Context, end agent.TurnEnd) (wasAsked bool) {
	var answered []team.Message
	var remaining []userQuestion
	for _, question := range d.questions {
		if question.earlierTurnEnds > 0 || end.Failure != "" && end.Cause.Class != team.FailurePermanent {
			remaining = append(remaining, userQuestion{question.message, max(0, question.earlierTurnEnds-1)})
		} else {
			answered = append(answered, question.message)
		}
	}
	d.questions = remaining
	if len(answered) == 0 {
		return false
	}
	answer := team.Answer{AbsenceReason: "its turn ended with no text"}
	switch {
	case end.Failure != "":
		answer.AbsenceReason = "its model's API failed: " + describeFailure(end)
	case end.Interrupted:
		answer.AbsenceReason = "it was interrupted"
	default:
		answer.Text = team.Truncate(strings.TrimSpace(end.Text), team.MaxTextBytes)
	}
	if err := d.service.AnswerUser(ctx, d.caller, answered, answer); err != nil {
		d.reportWarning(ctx, "the answer of %s was not forwarded (%v): %s", d.member.Name, err, answer.Text)
	}
	return true
}

// describeOrigin returns who wrote the content of b.
func (b *batch) describeOrigin() agent.Origin {
	origin := agent.Origin{Sender: team.System}
	if count := len(b.messages); count > 0 && b.receipt.TaskID == "" {
		origin.Sender = b.messages[count-1].From
	}
	if !containsSender(b.messages, team.User) {
		return origin
	}
	origin.OtherText = b.text
	for _, message := range b.messages {
		formatted := prompt.FormatMessage(message)
		if before, after, found := strings.CutLast(origin.OtherText, formatted); found && message.From == team.User {
			origin.UserText += formatted
			origin.OtherText = before + after
		}
	}
	origin.UserText = prompt.FormatDelivery(b.id, origin.UserText, true)
	return origin
}
