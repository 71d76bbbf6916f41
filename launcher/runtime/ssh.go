package runtime

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"teams/internal/logging"
	"teams/internal/pathutil"
	"teams/internal/shell"
	"teams/team"
	"teams/team/store"
)

const (
	// membersPerConnection is below sshd's default MaxSessions of 10.
	membersPerConnection = 8
	// maxConcurrentLogins is below sshd's default MaxStartups of 10.
	maxConcurrentLogins = 6
)

type sshRuntime struct {
	spec         Spec
	host         team.Host
	hasConnected bool
}

func (*sshRuntime) Start(context.Context) error             { return nil }
func (*sshRuntime) IsRunning(context.Context) (bool, error) { return true, nil }
func (*sshRuntime) Remove(context.Context) error            { return nil }
func (*sshRuntime) IsEphemeral() bool                       { return false }

// buildArgv returns a command that cannot prompt, and that forwards no agent, display or port.
func (r *sshRuntime) buildArgv(options ...string) []string {
	argv := []string{"ssh", "-T", "-a", "-x"}
	for _, option := range []string{
		"BatchMode=yes", "ConnectTimeout=15", "ServerAliveInterval=10", "ClearAllForwardings=yes", "RemoteCommand=none",
	} {
		argv = append(argv, "-o", option)
	}
	if r.host.User != "" {
		argv = append(argv, "-l", r.host.User)
	}
	if r.host.Port != "" {
		argv = append(argv, "-p", r.host.Port)
	}
	return slices.Concat(argv, options, []string{"--", r.host.Name})
}

// BuildCommand shares one connection among adjacent members, because a login takes twenty times as long as a session.
func (r *sshRuntime) BuildCommand(ctx context.Context, remoteArgv []string) (argv []string, release func(), err error) {
	connectionIndex := r.spec.MemberIndex / membersPerConnection
	hostPrefix := filepath.Join(r.spec.SharedDir, hashName(r.spec.Host))
	release, err = store.LockFile(ctx, fmt.Sprintf("%s-%d.lock", hostPrefix, connectionIndex%maxConcurrentLogins))
	if err != nil {
		return nil, nil, err
	}
	controlPath := fmt.Sprintf("%s-%d", hostPrefix, connectionIndex)
	options := []string{"-o", "ControlMaster=auto", "-o", "ControlPersist=1", "-S", strings.ReplaceAll(controlPath, "%", "%%")}
	switch {
	case !r.hasConnected && pathutil.Exists(controlPath):
		release()
		release = func() {}
	case r.hasOwnControlPath(ctx):
		options = nil
	case r.hasConnected: // the shared connection may be the one that was lost
		options = []string{"-S", "none"}
	}
	r.hasConnected = true
	return append(r.buildArgv(options...), "exec "+shell.Join(remoteArgv)), release, nil
}

// hasOwnControlPath reports whether the user shares connections to the host, which may hold a second factor.
func (r *sshRuntime) hasOwnControlPath(ctx context.Context) bool {
	configuration, err := readOutput(ctx, commandTimeout, nil, r.buildArgv("-G"))
	logging.DebugOnError(err, "read ssh configuration")
	return strings.Contains(string(configuration), "\ncontrolpath ")
}

func (r *sshRuntime) SuggestFix(errorText string) string {
	login := "`ssh " + r.spec.Host + "`"
	switch {
	case strings.Contains(errorText, "Host key verification failed"):
		return "run " + login + " once, and verify its host key"
	case strings.Contains(errorText, "Permission denied"):
		return "add a key to the host, or to ssh-agent, so that " + login + " needs no prompt"
	}
	return "check that " + login + " works"
}
