// Package runtime reaches a member's host through the user's own ssh, kubectl, podman or
// docker, so that their configuration and authentication apply. It creates and removes pods
// and containers, and starts `teams remote` on the host with one stdio stream to it.
package runtime

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"teams/internal/errkind"
	"teams/internal/sanitize"
	"teams/team"
)

const (
	// commandTimeout bounds a command of kubectl or of the container engine that only makes a request.
	commandTimeout = 30 * time.Second
	// imagePullTimeout bounds the start of a pod or a container.
	imagePullTimeout  = 10 * time.Minute
	maxErrorTextBytes = 1000
)

// Spec identifies the place of one member in one run.
type Spec struct {
	team.Placement
	RunID, Member string
	// MemberIndex is the member's position among those of its host. Adjacent members share an ssh connection.
	MemberIndex int
	// SharedDir is a private directory with a short path, which the supervisors of the run share.
	SharedDir string
}

// formatInstanceName returns a name that is valid for a container, and as a Kubernetes label.
func (s Spec) formatInstanceName() string { return "teams-" + s.RunID + "-" + hashName(s.Member) }

func hashName(name string) string {
	sum := sha256.Sum256([]byte(name))
	return hex.EncodeToString(sum[:5])
}

// Runtime is one kind of host.
type Runtime interface {
	// Start creates the member's pod or container, unless it is running, and waits for it.
	Start(ctx context.Context) error
	// IsRunning reports false if the pod or container is known to have ended.
	IsRunning(ctx context.Context) (bool, error)
	// BuildCommand returns the local command whose stdio reaches remoteArgv on the host.
	// The caller calls release once that command has connected or failed.
	BuildCommand(ctx context.Context, remoteArgv []string) (argv []string, release func(), err error)
	// Remove deletes the pod or container, and waits for its processes to end.
	Remove(ctx context.Context) error
	// IsEphemeral reports whether Remove deletes the member's files.
	IsEphemeral() bool
	// SuggestFix returns the fix for a connection that failed with errorText.
	SuggestFix(errorText string) string
}

// New returns the Runtime of spec's host. It fails if the client program is not installed or the
// pod template is invalid. It starts no program.
func New(spec Spec) (Runtime, error) {
	host, err := team.ParseHost(spec.Host)
	if err != nil {
		return nil, err
	}
	switch host.Kind {
	case team.SSHHost:
		return &sshRuntime{spec: spec, host: host}, checkInstalled("ssh", "install the OpenSSH client")
	case team.KubernetesHost:
		return newKubernetesRuntime(spec, host)
	case team.ContainerHost:
		return newContainerRuntime(spec)
	default:
		return nil, errkind.Usage.Errorf("the host %s is this machine; give an ssh, k8s or container host", host)
	}
}

func checkInstalled(program, fix string) error {
	if _, err := exec.LookPath(program); err != nil {
		return errkind.Usage.Errorf("%q is not on the PATH; %s", program, fix)
	}
	return nil
}

// newCommand returns a command with no controlling terminal, so that it cannot prompt in a member's pane.
func newCommand(ctx context.Context, argv []string) *exec.Cmd {
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	command.WaitDelay = time.Second
	return command
}

// readOutput runs argv, and returns its stdout. Its error contains the program's stderr.
func readOutput(ctx context.Context, timeout time.Duration, stdin []byte, argv []string) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no response within %s", timeout))
	defer cancel()
	var stderr tailBuffer
	command := newCommand(ctx, argv)
	command.Stdin = bytes.NewReader(stdin)
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %s", argv[0], cmp.Or(stderr.String(), cmp.Or(context.Cause(ctx), err).Error()))
	}
	return output, nil
}

func formatErrorText(text string) string {
	return sanitize.Line(strings.Join(strings.Fields(text), " "), maxErrorTextBytes)
}
