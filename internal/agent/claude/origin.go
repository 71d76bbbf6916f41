package claude

import (
	"cmp"
	"fmt"

	"teams/internal/agent"
	"teams/internal/logging"
	"teams/team"
)

// maxHookContextBytes is below the 10,000 characters at which Claude Code moves a hook's context to a file.
const maxHookContextBytes = 9000

// usesUserChannel reports whether a delivery is sent on stdin, which the model attributes to the user.
// Its other text then travels as the context of a hook, so that no agent's words become the user's.
func (s *session) usesUserChannel(origin agent.Origin) bool {
	return s.config.Headless && origin.UserText != "" && len(origin.OtherText) <= maxHookContextBytes
}

// formatPeerMessage wraps text for the message socket, so that the pane shows it as one row with its sender.
func formatPeerMessage(sender, text string) string {
	name, err := team.NormalizeName(sender)
	logging.DebugOnError(err, "normalize sender")
	return fmt.Sprintf("<cross-session-message from-name=%q>\n%s\n</cross-session-message>", cmp.Or(name, "unknown"), text)
}
