package supervisor

import (
	"context"
	"slices"

	"teams/internal/prompt"
	"teams/team"
)

// maxBatchBytes is the size above which no further message or task joins a delivery.
const maxBatchBytes = 64 << 10

// batch is the content of one delivery.
type batch struct {
	content
	id               string
	messages         []team.Message
	escalationTarget string
	// isOutOfWork means that the agent could be given a task, and there is none.
	isOutOfWork bool
	// resetsContext means that the text starts a new context.
	resetsContext bool
	briefDelay    briefDelay
}

// addMessages adds the messages of inbox that the batch lacks, while their text fits in
// maxBytes. The first minCount are added whatever their size. It returns their text and them.
func (b *batch) addMessages(inbox []team.Message, maxBytes, minCount int) (text string, added []team.Message) {
	includedIDs := make(map[string]bool, len(b.messages))
	for _, message := range b.messages {
		includedIDs[message.ID] = true
	}
	candidates := slices.DeleteFunc(inbox, func(message team.Message) bool { return includedIDs[message.ID] })
	// Deferred messages wait for one that wakes the agent, unless they are filling the inbox and would shut it out.
	hasWakingMessage := slices.ContainsFunc(candidates, func(message team.Message) bool { return !message.Deferred })
	if !hasWakingMessage && len(candidates) <= team.MaxInboxMessages/2 {
		return "", nil
	}
	for _, message := range candidates {
		formatted := prompt.FormatMessage(message)
		if len(text)+len(formatted) > maxBytes && len(added) >= minCount {
			break
		}
		text += formatted
		added = append(added, message)
	}
	b.messages = append(b.messages, added...)
	return text, added
}

// hasNonSystemSender reports whether the agent can reply to any message of the batch.
func (b *batch) hasNonSystemSender() bool {
	return slices.ContainsFunc(b.messages, func(message team.Message) bool { return message.From != team.System })
}

func containsSender(messages []team.Message, sender string) bool {
	return slices.ContainsFunc(messages, func(message team.Message) bool { return message.From == sender })
}

// buildBatch returns what the agent should be told in state. Its text is empty if there is nothing.
func (d *dispatcher) buildBatch(ctx context.Context, roster *team.Roster, state MemberState) (*batch, error) {
	inbox, err := d.service.ListPendingMessages(ctx, d.caller)
	if err != nil {
		return nil, err
	}
	next := &batch{escalationTarget: roster.EscalationTarget(d.member.Name)}
	next.receipt.Route = RouteDelivery
	if shouldHoldMessages(state, inbox) {
		return next, nil
	}
	next.text, _ = next.addMessages(inbox, maxBatchBytes, 1)
	if state.Turn == TurnAborted {
		next.text = prompt.FormatNotice(getContinuationNotice(state)) + next.text
	}
	state = d.refreshAwaitedJob(ctx, state)
	if job := state.Activity.EndedJob; !job.IsZero() && state.Turn.acceptsTask() {
		next.text = prompt.FormatNotice(prompt.JobEndedNotice(job)) + next.text
	}
	if d.member.Name == roster.Lead {
		next.prependPendingNotice(state)
		return next, nil
	}
	if feedback := d.progress.turnFeedback; feedback != "" && state.Turn.acceptsTask() {
		next.text = prompt.FormatNotice(feedback) + next.text // it concerns the last task, so the next one waits
	} else if state.Turn.acceptsTask() && !state.isWaitingForJob() && len(next.text) < maxBatchBytes {
		if err := d.addWork(ctx, roster, next); err != nil {
			return nil, err
		}
	}
	next.prependPendingNotice(state)
	return next, d.addIntroduction(ctx, roster, state.Turn, next)
}
