package team

import (
	"encoding/json/jsontext"
	"fmt"
	"time"

	"teams/internal/errkind"
)

// Message is one entry of an inbox file, in Claude Code's format.
type Message struct {
	From      string `json:"from"`
	Text      string `json:"text"`
	Timestamp string `json:"timestamp"`
	Color     string `json:"color,omitzero"`
	ID        string `json:"msg_id"`
	Read      bool   `json:"read"`
	// Deferred messages do not wake an agent. They are delivered with the next message that does.
	Deferred bool `json:"quiet,omitzero"`
	// AwaitsReply is set by `send --wait`. The sender is then also told if there is no answer.
	AwaitsReply bool `json:"awaitsReply,omitzero"`
	// ReplyTo has the IDs of the user's messages that a turn's final message answers.
	ReplyTo []string       `json:"replyTo,omitempty"`
	Unknown jsontext.Value `json:",embed"`
}

// Answer is the result of a turn in which an agent received a message from the user.
type Answer struct {
	Text string
	// AbsenceReason explains an empty Text.
	AbsenceReason string
}

// InboxCounts summarizes the messages in an inbox.
type InboxCounts struct {
	Unread int `json:"unread"`
	Waking int `json:"waking"` // unread and not deferred
}

// Receipt confirms that a message has been stored in an inbox.
type Receipt struct {
	To    string `json:"to"`
	ID    string `json:"id"`
	State State  `json:"state,omitzero"` // of the recipient
}

// String describes the receipt to the sender.
func (r Receipt) String() string {
	if !r.State.IsRunning() {
		return fmt.Sprintf("%s is %s; the message waits in its inbox until it restarts", r.To, r.State)
	}
	return "sent to " + r.To
}

// TurnReport is the last report that an agent made to its escalation target during a turn.
type TurnReport struct {
	Reported bool // by a message, or by completing a task
	Text     string
}

// ResolveRecipients returns the inbox owners that input names: one participant, or
// for "all" every member except sender and those asked to stop.
func (r *Roster) ResolveRecipients(sender, input string) ([]string, error) {
	if matchesName(input, UserAlias) && r.FindMember(UserAlias) == nil {
		return []string{User}, nil
	}
	if !matchesName(input, Everyone) {
		name, err := r.ResolveParticipant(input)
		return []string{name}, err
	}
	var recipients []string
	for _, member := range r.Members {
		if member.Name != sender && !member.StopRequested {
			recipients = append(recipients, member.Name)
		}
	}
	if recipients == nil {
		return nil, errkind.NotFound.Errorf("the team has no other member")
	}
	return recipients, nil
}

// MaxReplies is how many times an agent may reply to other agents while no task
// is completed and the user sends no message.
const MaxReplies = 30

// replyResetInterval is the inactivity after which an agent's reply count is reset.
const replyResetInterval = 10 * time.Minute

type replyCounter struct {
	HasNewMessage bool      `json:"heard"` // another agent has written to it since it last sent
	ReplyCount    int       `json:"replies"`
	LastSentAt    time.Time `json:"last"`
}

// ReplyCounters detects agents that reply to each other without end. It counts
// replies, not messages per interval, so it also detects a slow loop and a loop of
// three, and allows a burst in one direction.
type ReplyCounters map[string]replyCounter

// RecordSend counts a message from sender to recipients, and returns sender's
// reply count. The message must not be sent if that exceeds MaxReplies.
func (c ReplyCounters) RecordSend(roster *Roster, sender string, recipients []string, now time.Time) int {
	counter := c[sender]
	if now.Sub(counter.LastSentAt) > replyResetInterval {
		counter.ReplyCount = 0
	}
	if counter.HasNewMessage {
		counter.ReplyCount++
	}
	if counter.ReplyCount > MaxReplies {
		c[sender] = counter
		return counter.ReplyCount
	}
	c[sender] = replyCounter{ReplyCount: counter.ReplyCount, LastSentAt: now}
	for _, recipient := range recipients {
		if roster.IsAgent(recipient) {
			recipientCounter := c[recipient]
			recipientCounter.HasNewMessage = true
			c[recipient] = recipientCounter
		}
	}
	return counter.ReplyCount
}
