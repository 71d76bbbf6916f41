package iterm2

import (
	"context"
	"errors"
	"slices"
	"strings"

	"teams/backends"
)

// role tags a team's session. It is stored in a session variable and not in the
// session's name, which the program in the pane may change.
type role string

// Roles are numbers because the bundled it2 passes a value to iTerm2 as raw JSON, so
// that a bare word is stored as null, while the Python it2 encodes it as a string.
const (
	roleNone     role = ""
	roleLead     role = "1"
	roleTeammate role = "2"
)

func getRole(pane backends.PaneSpec) role {
	if pane.Lead {
		return roleLead
	}
	return roleTeammate
}

// parseRole decodes the output of `it2 session get-var`. The bundled it2 prints JSON,
// so a value that the Python it2 stored is quoted. A running team that an earlier
// release started has "lead" and "teammate".
func parseRole(output string) role {
	switch role(strings.Trim(output, `"`)) {
	case roleLead, "lead":
		return roleLead
	case roleTeammate, "teammate":
		return roleTeammate
	default:
		return roleNone
	}
}

func (b *Backend) getRoleVariable() string { return "user.teams_" + b.sessionRef.RunID }

// filterTeamSessions returns those of allSessions that belong to the team, with role set.
func (b *Backend) filterTeamSessions(ctx context.Context, allSessions []session) ([]session, error) {
	sessions := slices.Clone(allSessions)
	errs := make([]error, len(sessions))
	runConcurrently(len(sessions), func(index int) {
		output, err := runSessionCommand(ctx, sessions[index].ID, "get-var", b.getRoleVariable())
		sessions[index].role = parseRole(output)
		errs[index] = ignoreNotFound(err)
	})
	return slices.DeleteFunc(sessions, func(candidate session) bool { return candidate.role == roleNone }), errors.Join(errs...)
}

// findLeadIndex returns the index of the lead in sessions, or -1.
func findLeadIndex(sessions []session) int {
	return slices.IndexFunc(sessions, func(candidate session) bool { return candidate.role == roleLead })
}
