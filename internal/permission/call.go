package permission

import (
	"net/url"
	"strings"

	"teams/internal/agent"
)

// Call is a tool call that an agent requests, in agent-independent form.
type Call struct {
	Tool string
	// Text is the complete description that the user approves.
	Text string
	// Keys identify the call; see agent.BuildCallKey. An edit has one key per file.
	Keys []string
	// Edits are the absolute paths that the call would modify.
	Edits []string
	// RuleTool is the tool's name in a rule, or empty if no rule applies to it. Subject is
	// what a rule's pattern is matched against: a command line, a path or "domain:HOST".
	RuleTool, Subject string
	// Dir is the call's working directory, if it differs from the member's.
	Dir string
	// IsSandboxed is true if the agent prevents the call from writing files.
	IsSandboxed bool
	// IsPlanning is true if the member is in plan mode.
	IsPlanning bool
	// Allowed is true if the agent's own rules allow the call.
	Allowed bool
	// Granted is true if the user has already approved this instance of the call.
	Granted bool
}

// NewShellCall returns the Call that runs command.
func NewShellCall(tool, command string) Call {
	return Call{Tool: tool, Text: command, RuleTool: ShellTool, Subject: command, Keys: []string{agent.BuildCallKey(agent.Shell, command)}}
}

// NewEditCall returns the Call that modifies the files at the absolute paths.
func NewEditCall(tool, text string, paths []string) Call {
	call := Call{Tool: tool, Text: text, Edits: paths}
	for _, path := range paths {
		call.Keys = append(call.Keys, agent.BuildCallKey(agent.Edit, path))
	}
	return call
}

// NewToolCall returns the Call for any other tool, identified by text.
func NewToolCall(tool, text string) Call {
	return Call{Tool: tool, Text: text, Keys: []string{agent.BuildCallKey(agent.CallKind(tool), text)}}
}

// WithURL returns c as a call that fetches rawURL.
func (c Call) WithURL(rawURL string) Call {
	parsedURL, err := url.Parse(rawURL)
	if err != nil {
		return c
	}
	return c.WithRuleTool(FetchTool, domainPrefix+strings.ToLower(strings.TrimSuffix(parsedURL.Hostname(), ".")))
}

// WithRuleTool returns c with a RuleTool and a Subject.
func (c Call) WithRuleTool(tool, subject string) Call {
	c.RuleTool = tool
	c.Subject = subject
	return c
}

// WithMCPTool returns c as a call of tool on an MCP server. tool is empty if the agent does not report it.
func (c Call) WithMCPTool(server, tool string) Call {
	if tool == "" {
		return c.WithRuleTool(mcpPrefix+server, "")
	}
	return c.WithRuleTool(mcpPrefix+server+"__"+tool, "")
}
