package codex

import (
	"cmp"
	"encoding/json/jsontext"
	"maps"
	"slices"
	"strings"
	"time"

	"teams/internal/agent"
	"teams/internal/shell"
	"teams/team"
)

// itemDetails has the fields of a threadItem that only the transcript needs.
type itemDetails struct {
	Output    string         `json:"aggregatedOutput"`
	Server    string         `json:"server"`
	Tool      string         `json:"tool"`
	Arguments jsontext.Value `json:"arguments"`
	Prompt    string         `json:"prompt"`
	Query     string         `json:"query"`
	Result    jsontext.Value `json:"result"`
}

// describeCall returns the name and the main argument of a tool call. tool is empty if item is not a call.
func (item threadItem) describeCall() (tool, text string) {
	switch item.Type {
	case "commandExecution":
		return "exec_command", unwrapShellCommand(item.CommandLine)
	case "fileChange":
		var paths []string
		for _, change := range item.Changes {
			paths = append(paths, change.Path)
		}
		return "apply_patch", strings.Join(paths, ", ")
	case "mcpToolCall":
		return "mcp__" + item.Server + "__" + item.Tool, agent.SummarizeToolInput(item.Arguments)
	case "dynamicToolCall", "collabAgentToolCall", "webSearch", "imageGeneration", "sleep":
		return cmp.Or(item.Tool, item.Type), cmp.Or(item.Prompt, item.Query, string(item.Arguments))
	}
	return "", ""
}

// unwrapShellCommand returns SCRIPT if commandLine is `SHELL -lc SCRIPT`, and otherwise commandLine.
func unwrapShellCommand(commandLine string) string {
	if argv, err := shell.Split(commandLine); err == nil && len(argv) == 3 && (argv[1] == "-lc" || argv[1] == "-c") {
		return argv[2]
	}
	return commandLine
}

// recordActivity passes a notification of any thread to the transcript and to the set of background jobs.
func (session *session) recordActivity(method string, params notificationParams) {
	session.supervisor.ReportProgress()
	item := params.Item
	tool, text := item.describeCall()
	entry := team.TranscriptEntry{CallID: item.ID, Subagent: params.ThreadID != session.threadID}
	switch {
	case method == "thread/status/changed" && entry.Subagent && params.Status.Type == "active":
		session.addJob(agent.BackgroundJob{ID: params.ThreadID, Tool: "subagent"})
	case method == "thread/status/changed" || method == "thread/closed":
		session.removeJob(params.ThreadID)
	case method == "item/started" && tool != "":
		entry.Kind = team.TranscriptToolCall
		entry.Tool = tool
		entry.Text = text
		if item.Type == "commandExecution" && !entry.Subagent { // the model can continue while it runs
			session.addJob(agent.BackgroundJob{ID: item.ID, Tool: tool, Command: text})
		}
	case method == "item/completed" && tool != "":
		entry.Kind = team.TranscriptToolResult
		entry.Text = cmp.Or(item.Output, strings.TrimPrefix(string(item.Result), "null"))
		entry.Failed = item.Status == "failed" || item.Status == "declined"
		session.removeJob(item.ID)
	case method == "item/completed" && (item.Type == "agentMessage" || item.Type == "plan"):
		entry = team.TranscriptEntry{Kind: team.TranscriptText, Text: item.Text, Subagent: entry.Subagent}
	}
	if entry.Kind != "" {
		session.supervisor.RecordTranscript(entry)
	}
}

func (session *session) addJob(job agent.BackgroundJob) {
	if _, isKnown := session.runningJobs[job.ID]; !isKnown {
		job.StartedAt = time.Now()
		session.runningJobs[job.ID] = job
	}
}

// removeJob reports the change only if the job has outlasted a turn, so that a foreground command costs no report.
func (session *session) removeJob(jobID string) {
	job, isKnown := session.runningJobs[jobID]
	delete(session.runningJobs, jobID)
	if isKnown && job.StartedAt.Before(session.jobsReportedAt) {
		session.reportJobs(session.jobsReportedAt)
	}
}

// reportJobs reports the running jobs that started before cutoff, the end of a turn.
func (session *session) reportJobs(cutoff time.Time) {
	session.jobsReportedAt = cutoff
	delete(session.runningJobs, session.threadID) // the user has switched to that thread
	jobs := slices.Collect(maps.Values(session.runningJobs))
	session.supervisor.SetBackgroundJobs(slices.DeleteFunc(jobs, func(job agent.BackgroundJob) bool { return job.StartedAt.After(cutoff) }))
}
