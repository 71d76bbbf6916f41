package main

import (
	"bytes"
	"strings"

	"teams/internal/mockmodel"
)

// mcpToolPrefix starts the names of the teams MCP tools in Claude Code.
const mcpToolPrefix = "mcp__teams__"

// nativeInProcessIndex is the index in allSystems of native teams in one process.
const nativeInProcessIndex = 1

// stringFields is a JSON object whose values are all strings.
type stringFields = map[string]string

// system is an implementation of Claude Code teams, teams or Claude Code's native one, in one mode.
type system struct {
	isNative bool
	mode     string
}

var (
	nativeInTmux = system{isNative: true, mode: "tmux"}
	teamsInTmux  = system{mode: "tmux"}
	allSystems   = [...]system{nativeInTmux, {isNative: true, mode: "in-process"}, teamsInTmux, {mode: "in-process"}}

	// nativeToolNames are the coordination tools of native teams.
	nativeToolNames = []string{"SendMessage", "TaskCreate", "TaskUpdate", "TaskList", "TaskGet"}
)

func (s system) String() string {
	if s.isNative {
		return "native, " + s.mode
	}
	return "`teams`, " + s.mode
}

func (s system) buildSendCall(recipient, text string) mockmodel.Call {
	if s.isNative {
		return mockmodel.NewCall("SendMessage", stringFields{"to": recipient, "message": text, "summary": "note"})
	}
	return mockmodel.NewCall(mcpToolPrefix+"send_message", stringFields{"to": recipient, "text": text})
}

func (s system) buildSpawnCalls(members ...string) []mockmodel.Call {
	var nativeCalls []mockmodel.Call
	var teammates []stringFields
	for _, member := range members {
		nativeCalls = append(nativeCalls, buildNativeSpawnCall(member, ""))
		teammates = append(teammates, stringFields{"name": member, "brief": formatBrief(member)})
	}
	if s.isNative {
		return nativeCalls
	}
	return []mockmodel.Call{mockmodel.NewCall(mcpToolPrefix+"spawn_teammates", map[string][]stringFields{"teammates": teammates})}
}

// buildCreateCalls requires that each task's Key is the ID that it will be assigned.
func (s system) buildCreateCalls(tasks ...taskSpec) []mockmodel.Call {
	if !s.isNative {
		return []mockmodel.Call{mockmodel.NewCall(mcpToolPrefix+"create_tasks", map[string][]taskSpec{"tasks": tasks})}
	}
	type dependencyUpdate struct {
		TaskID    string   `json:"taskId"`
		BlockedBy []string `json:"addBlockedBy"`
	}
	var calls []mockmodel.Call
	for _, task := range tasks {
		calls = append(calls, mockmodel.NewCall("TaskCreate", stringFields{"subject": task.Subject, "description": task.Description}))
		if len(task.After) > 0 {
			calls = append(calls, mockmodel.NewCall("TaskUpdate", dependencyUpdate{task.Key, task.After}))
		}
	}
	return calls
}

// buildCompleteCall stores result in the description of a native task, which has no result field.
func (s system) buildCompleteCall(taskID, result string) mockmodel.Call {
	if s.isNative {
		return mockmodel.NewCall("TaskUpdate", stringFields{"taskId": taskID, "status": "completed", "description": result})
	}
	return mockmodel.NewCall(mcpToolPrefix+"update_task", stringFields{"id": taskID, "status": "completed", "result": result})
}

func buildNativeSpawnCall(member, promptSuffix string) mockmodel.Call {
	return mockmodel.NewCall("Agent", stringFields{"name": member, "description": member, "prompt": formatBrief(member) + promptSuffix})
}

// buildNativeAssignCall sets the owner of a native task. Claude Code notifies that owner.
func buildNativeAssignCall(taskID, owner string) mockmodel.Call {
	return mockmodel.NewCall("TaskUpdate", stringFields{"taskId": taskID, "owner": owner})
}

// buildToolSearchCall loads the schemas of nativeToolNames, which a first request omits.
func buildToolSearchCall() mockmodel.Call {
	return mockmodel.NewCall("ToolSearch", stringFields{"query": "select:" + strings.Join(nativeToolNames, ",")})
}

func buildSleepCall(seconds string) mockmodel.Call {
	return mockmodel.NewCall("Bash", stringFields{"command": "sleep " + seconds})
}

// containsResult reports whether request's messages contain call and its result.
func containsResult(request mockmodel.Request, call mockmodel.Call) bool {
	return bytes.Contains(request.Body, []byte(call.ID))
}
