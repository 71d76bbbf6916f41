package acp

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"teams/internal/agent"
	"teams/internal/logging"
	"teams/internal/proc"
	"teams/team"
)

// geminiBackgroundPattern matches the result of a command that Gemini CLI leaves running, and captures its pid.
const geminiBackgroundPattern = `(?i)background \(PID: (\d+)\)|background\. PID: (\d+)`

// sessionModels is the list of models in the response that opens a session. It is not yet a stable part of the protocol.
type sessionModels struct {
	Models struct {
		Current string `json:"currentModelId"`
	} `json:"models"`
}

// recordText passes the agent's text since its last tool call to the transcript. The caller holds the mutex.
func (session *session) recordText(prompt *activePrompt) {
	session.supervisor.RecordTranscript(team.TranscriptEntry{Kind: team.TranscriptText, Text: prompt.finalMessage.String()})
}

// summarize returns the name of call's tool, and its main argument.
func (call toolCall) summarize() (tool, text string) {
	text = call.Title
	if call.Input != nil {
		text = agent.SummarizeToolInput(call.Input)
	}
	_, mcpTool := call.getGeminiMCPTool()
	return cmp.Or(call.Name, mcpTool, string(call.Kind), "tool"), text
}

// recordToolCall passes the start or the result of call to the transcript.
func (session *session) recordToolCall(ctx context.Context, call toolCall, isNew bool) {
	tool, text := call.summarize()
	hasEnded := call.Status == sdk.ToolCallStatusCompleted || call.Status == sdk.ToolCallStatusFailed
	if isNew || !hasEnded {
		session.supervisor.RecordTranscript(team.TranscriptEntry{Kind: team.TranscriptToolCall, CallID: call.ID, Tool: tool, Text: text})
	}
	if !hasEnded {
		return
	}
	output := call.formatContent()
	session.supervisor.RecordTranscript(team.TranscriptEntry{
		Kind: team.TranscriptToolResult, CallID: call.ID, Text: output, Failed: call.Status == sdk.ToolCallStatusFailed,
	})
	if pid := findBackgroundPID(output); pid > 0 && session.isGemini && call.Kind == sdk.ToolKindExecute {
		session.trackJob(ctx, agent.BackgroundJob{ID: call.ID, Tool: tool, Command: text, StartedAt: time.Now()}, pid)
	}
}

// findBackgroundPID returns the pid that the first line of a command's result names, or 0.
func findBackgroundPID(output string) int {
	firstLine, _, _ := strings.Cut(output, "\n")
	if !strings.Contains(firstLine, "PID") {
		return 0
	}
	match := regexp.MustCompile(geminiBackgroundPattern).FindStringSubmatch(firstLine)
	if match == nil {
		return 0
	}
	pid, err := strconv.Atoi(match[1] + match[2])
	if err != nil {
		return 0
	}
	return pid
}

// trackJob reports job until its process exits, of which Gemini CLI sends no update.
func (session *session) trackJob(ctx context.Context, job agent.BackgroundJob, pid int) {
	session.updateJobs(func(jobs []agent.BackgroundJob) []agent.BackgroundJob { return append(jobs, job) })
	go func() {
		if proc.WaitForExit(ctx, pid) {
			session.updateJobs(func(jobs []agent.BackgroundJob) []agent.BackgroundJob {
				return slices.DeleteFunc(jobs, func(other agent.BackgroundJob) bool { return other.ID == job.ID })
			})
		}
	}()
}

func (session *session) updateJobs(update func([]agent.BackgroundJob) []agent.BackgroundJob) {
	session.mutex.Lock()
	defer session.mutex.Unlock()
	session.backgroundJobs = update(session.backgroundJobs)
	session.supervisor.SetBackgroundJobs(session.backgroundJobs)
}

// openSession is callAgent for a method that opens a session. It reports the session's model.
func (session *session) openSession[Result, Params any](ctx context.Context, method string, params Params) (result Result, err error) {
	response, err := session.callAgent[jsontext.Value](ctx, method, params)
	if err != nil || len(response) == 0 {
		return result, err
	}
	var models sessionModels
	logging.DebugOnError(decodeAgentJSON(response, &models), "decode ACP models")
	session.supervisor.SetModel(models.Models.Current)
	return result, decodeAgentJSON(response, &result)
}
