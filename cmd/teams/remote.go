package main

import (
	"context"
	"os"

	"teams/internal/mcpserver"
	"teams/internal/remotecmd"
)

// runOnRemoteHost runs a command of a member on another host. The team's files are on the launching machine, so it runs there.
func runOnRemoteHost(ctx context.Context, args []string) error {
	if len(args) == 1 && args[0] == "mcp" {
		return mcpserver.ServeOnRemoteHost(ctx, getVersion())
	}
	exitCode, err := remotecmd.RunWithStdio(args)
	if err == nil {
		os.Exit(exitCode)
	}
	return err
}
