package acp

import (
	"context"
	"errors"

	"teams/internal/agent"
)

// draftQuery is a message that inputModel answers with whether its input line has text. It has capacity 1.
type draftQuery chan bool

var _ agent.SuspensionChecker = (*session)(nil)

// CheckSuspendable implements agent.SuspensionChecker.
func (session *session) CheckSuspendable(ctx context.Context) error {
	if session.pane.program == nil {
		return nil
	}
	query := make(draftQuery, 1)
	session.pane.program.Send(query)
	select {
	case hasDraft := <-query:
		if hasDraft {
			return errors.New("the input line has a draft")
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
