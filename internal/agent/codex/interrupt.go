package codex

import (
	"context"
	"time"

	"teams/internal/agent"
)

// maxStartReportDelay is how long after a command's start Codex may report it.
const maxStartReportDelay = 2 * time.Second

type interruptParams struct {
	ThreadID string `json:"threadId"`
	TurnID   string `json:"turnId"`
}

// Interrupt implements agent.Interrupter. Codex leaves the turn's commands running, so they are killed.
func (session *session) Interrupt(ctx context.Context, killCommand agent.CommandKiller) error {
	session.mutex.Lock()
	params := interruptParams{ThreadID: session.threadID, TurnID: session.turnID}
	var commands []agent.BackgroundJob
	for _, job := range session.runningJobs {
		if job.Command != "" && job.StartedAt.After(session.jobsReportedAt) {
			commands = append(commands, job)
		}
	}
	session.mutex.Unlock()
	err := session.rpc.callWithoutResult(ctx, "turn/interrupt", params)
	for _, job := range commands {
		killCommand(job.Command, job.StartedAt.Add(-maxStartReportDelay))
	}
	return err
}
