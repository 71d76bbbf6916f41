package launcher

import (
	"context"
	"fmt"
	"strings"

	"teams/backends"
	"teams/internal/logging"
	"teams/internal/service"
	"teams/launcher/pane"
	"teams/team"
	"teams/team/store"
)

// recordTranscript stores entries for `teams peek`. A headless member has no pane, so they are also written to its log.
func recordTranscript(teamStore *store.Store, run team.Run, member string, agentKind team.Agent, entries []team.TranscriptEntry) {
	logging.WarnOnError(teamStore.AppendTranscript(member, entries), "write transcript")
	hasOwnTranscript := agentKind == team.Gemini || agentKind == team.ACP // the adapter prints one
	if run.Mode != backends.Headless || hasOwnTranscript {
		return
	}
	var text strings.Builder
	for _, entry := range entries {
		fmt.Fprintln(&text, entry.Format())
	}
	logging.WarnOnError(pane.AppendToLog(teamStore, member, text.String()), "write member log")
}

// CaptureMemberOutput returns the last lines in member's pane or log, or "" if they cannot be read.
func CaptureMemberOutput(ctx context.Context, svc *service.Service, roster *team.Roster, member string) string {
	return pane.Connect(svc.Store(), roster.Run).CaptureOutput(ctx, svc.Store().Statuses().Read(member).Pane)
}
