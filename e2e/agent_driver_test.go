package e2e_test

import (
	"fmt"
	"slices"

	"teams/internal/mockmodel"
	"teams/internal/testenv"
)

// agentDriver installs one kind of agent and builds tool calls in that agent's format.
type agentDriver struct {
	agent        string
	install      func(*testenv.Env, *mockmodel.Server)
	newShellCall func(command string) mockmodel.Call
	newWriteCall func(path, line string) mockmodel.Call
}

func listAgentDrivers() []agentDriver {
	return []agentDriver{
		{
			agent:        "claude",
			install:      (*testenv.Env).UseClaude,
			newShellCall: newBashCall,
			newWriteCall: func(path, line string) mockmodel.Call {
				return mockmodel.NewCall("Write", stringMap{"file_path": path, "content": line + "\n"})
			},
		},
		{
			agent:   "codex",
			install: (*testenv.Env).UseCodex,
			newShellCall: func(command string) mockmodel.Call {
				input := stringMap{"cmd": command, "sandbox_permissions": "require_escalated", "justification": "It writes."}
				return mockmodel.NewCall("exec_command", input)
			},
			newWriteCall: func(path, line string) mockmodel.Call {
				return mockmodel.NewCall("apply_patch", fmt.Sprintf("*** Begin Patch\n*** Add File: %s\n+%s\n*** End Patch\n", path, line))
			},
		},
		{
			agent:   "opencode",
			install: (*testenv.Env).UseOpenCode,
			newShellCall: func(command string) mockmodel.Call {
				return mockmodel.NewCall("bash", stringMap{"command": command, "description": "Run it"})
			},
			newWriteCall: func(path, line string) mockmodel.Call {
				return mockmodel.NewCall("write", stringMap{"filePath": path, "content": line + "\n"})
			},
		},
		{
			agent:   "gemini",
			install: (*testenv.Env).UseGemini,
			newShellCall: func(command string) mockmodel.Call {
				return mockmodel.NewCall("run_shell_command", stringMap{"command": command})
			},
			newWriteCall: func(path, line string) mockmodel.Call {
				return mockmodel.NewCall("write_file", stringMap{"file_path": path, "content": line + "\n"})
			},
		},
	}
}

func getAgentDriver(agent string) agentDriver {
	drivers := listAgentDrivers()
	return drivers[slices.IndexFunc(drivers, func(driver agentDriver) bool { return driver.agent == agent })]
}

// newBashCall returns a call to Claude Code's Bash tool.
func newBashCall(command string) mockmodel.Call {
	return mockmodel.NewCall("Bash", stringMap{"command": command})
}

// newJSONCall returns a call to toolName whose input is inputJSON, unchanged.
func newJSONCall(toolName, inputJSON string) mockmodel.Call {
	call := mockmodel.NewCall(toolName, "")
	call.Input = []byte(inputJSON)
	return call
}
