// Command teams runs a lead and its teammates, each a coding agent in its own process.
package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	"teams/cmd/teams/cli"
	"teams/internal/agent/claude"
	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/mcpserver"
	"teams/internal/remotecmd"
	"teams/internal/sanitize"
	"teams/launcher"
	"teams/launcher/pane"
	"teams/launcher/runtime"
)

func main() {
	logging.UseStderrIfRequested()
	args := os.Args[1:]
	if len(args) > 0 && args[0] == "hook" && !remotecmd.IsForwarded() {
		os.Exit(claude.RunHook(args[1:])) // its exit codes are those of Claude Code's hook protocol
	}
	err := run(context.Background(), args)
	if err != nil {
		fmt.Fprintln(os.Stderr, "teams:", sanitize.Text(err.Error()))
	}
	os.Exit(int(errkind.KindOf(err)))
}

// run dispatches the internal subcommands without building the command tree,
// because agents and supervisors invoke them frequently.
func run(ctx context.Context, args []string) error {
	switch {
	case remotecmd.IsOnRemoteHost():
		return runOnRemoteHost(ctx, args)
	case remotecmd.IsForwarded() && !slices.Equal(args, []string{"mcp"}): // it may run no other internal subcommand
	case len(args) > 0 && args[0] == runtime.RemoteCommand:
		return launcher.ServeRemote(ctx, args[1:])
	case len(args) == 2 && args[0] == identity.SupervisorCommand:
		return launcher.Supervise(ctx, args[1])
	case len(args) == 2 && args[0] == pane.ServerCommand:
		return launcher.ServePanes(ctx, args[1], cli.RunTaskView)
	case len(args) == 1 && args[0] == claude.AdoptCommand:
		return launcher.AdoptSession(ctx, os.Stdin, os.Stdout)
	case len(args) == 1 && args[0] == claude.PluginServerCommand:
		return mcpserver.ServePlugin(ctx, getVersion())
	case len(args) == 1 && args[0] == "mcp":
		return mcpserver.Serve(ctx, getVersion())
	}
	return cli.Execute(ctx, getVersion(), args)
}
