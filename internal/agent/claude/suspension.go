package claude

import (
	"context"
	"errors"

	"teams/internal/agent"
)

// modRequireNoDraft fails if the prompt box contains text.
const modRequireNoDraft modCommandName = "requireNoDraft"

var _ agent.SuspensionChecker = (*session)(nil)

// CheckSuspendable implements agent.SuspensionChecker. Only the mod can read the draft.
func (s *session) CheckSuspendable(ctx context.Context) error {
	var hasScheduledPrompts bool
	s.update(func() { hasScheduledPrompts = s.background.hasScheduledPrompts })
	switch {
	case hasScheduledPrompts:
		return errors.New("claude has scheduled a prompt")
	case s.config.Headless:
		return nil
	}
	return s.runModCommand(ctx, modRequireNoDraft)
}
