package opencode

import (
	"bufio"
	"context"
	"crypto/rand"
	"io"
	"net"
	"os"
	"slices"
	"strings"

	"teams/internal/agent"
	"teams/internal/agent/subprocess"
	"teams/internal/logging"
	"teams/team"
)

const (
	loopbackHost     = "127.0.0.1"
	maxStartAttempts = 3
)

// startServerWithRetry starts the server and waits until it listens. An attempt can fail
// because concurrent servers race to create or migrate their shared database, or because
// another process binds the port first.
func startServerWithRetry(
	ctx context.Context, config agent.RunConfig, supervisor agent.Supervisor,
) (*subprocess.Process, *apiClient, error) {
	content, err := buildConfigContent(config)
	if err != nil {
		return nil, nil, err
	}
	for attempt := 1; ; attempt++ {
		address, err := findFreeAddress()
		if err != nil {
			return nil, nil, err
		}
		client := newAPIClient(address, rand.Text())
		server, err := startServer(ctx, config, supervisor, client, content)
		if err == nil || ctx.Err() != nil || attempt == maxStartAttempts {
			return server, client, err
		}
		logging.DebugOnError(err, "start opencode server", "attempt", attempt)
	}
}

// findFreeAddress exists because, with --port 0, OpenCode would bind 4096, the default port of the user's own server.
func findFreeAddress() (string, error) {
	listener, err := net.Listen("tcp", loopbackHost+":0")
	if err != nil {
		return "", err
	}
	address := listener.Addr().String()
	return address, listener.Close()
}

// startServer starts a server with client's address and password. It returns only after
// the server reports that it has bound the port, so no other process receives the password.
func startServer(
	ctx context.Context, config agent.RunConfig, supervisor agent.Supervisor, client *apiClient, content string,
) (*subprocess.Process, error) {
	port := strings.TrimPrefix(client.address, loopbackHost+":")
	extraArgs := slices.DeleteFunc(slices.Clone(config.Member.Args), func(arg string) bool { return arg == "--mini" })
	command, err := program.BuildCommand(config, append([]string{"serve", "--hostname", loopbackHost, "--port", port}, extraArgs...)...)
	if err != nil {
		return nil, err
	}
	shellPath, err := writeShellWrapper(config)
	if err != nil {
		return nil, err
	}
	command.Env = append(buildEnv(config, client.password), configContentVar+"="+content, "SHELL="+shellPath)
	if config.Member.Permission == team.Plan {
		command.Env = append(command.Env, "OPENCODE_EXPERIMENTAL_PLAN_MODE=1") // enables planExitTool
	}
	stdoutReader, stdoutWriter, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	listening := make(chan struct{})
	go watchStdout(stdoutReader, client.address, listening)
	command.Stdout = stdoutWriter
	server, err := subprocess.StartServer(config, supervisor, command)
	logging.DebugOnError(stdoutWriter.Close(), "close opencode stdout pipe")
	if err != nil {
		return nil, err
	}
	select {
	case <-listening:
		return server, nil
	case <-server.Exited:
		return nil, server.ExitError()
	case <-ctx.Done():
		server.Stop()
		return nil, ctx.Err()
	}
}

// watchStdout closes listening when the server reports address, then drains and closes stdout.
func watchStdout(stdout io.ReadCloser, address string, listening chan<- struct{}) {
	defer stdout.Close()
	scanner := bufio.NewScanner(stdout)
	for scanner.Scan() {
		if strings.Contains(scanner.Text(), "listening on http://"+address) {
			close(listening)
			break
		}
	}
	logging.WarnOnError(scanner.Err(), "read opencode stdout")
	_, err := io.Copy(io.Discard, stdout)
	logging.DebugOnError(err, "drain opencode stdout")
}

// buildEnv returns the environment of the server and the TUI. Without NO_PROXY,
// OpenCode sends even loopback requests, with the password, to a configured proxy.
func buildEnv(config agent.RunConfig, password string) []string {
	noProxy := loopbackHost
	for _, name := range []string{"NO_PROXY", "no_proxy"} {
		if hosts := agent.Getenv(config.Env, name); hosts != "" {
			noProxy += "," + hosts
		}
	}
	return append(slices.Clone(config.Env), "PWD="+config.Member.Dir, "NO_PROXY="+noProxy, "no_proxy="+noProxy,
		"OPENCODE_SERVER_USERNAME="+username, "OPENCODE_SERVER_PASSWORD="+password)
}
