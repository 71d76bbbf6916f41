package runtime

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"teams/internal/errkind"
	"teams/internal/logging"
	"teams/internal/proc"
	"teams/team"
)

const (
	// schedulingTimeoutVar is how long a pod may be unschedulable. A cluster that adds nodes on demand needs minutes.
	schedulingTimeoutVar     = "TEAMS_SCHEDULING_TIMEOUT"
	defaultSchedulingTimeout = 15 * time.Second
)

type kubernetesRuntime struct {
	host              team.Host
	manifest          podManifest
	selector          string
	schedulingTimeout time.Duration
	podName           string // set by Start and IsRunning
}

func newKubernetesRuntime(spec Spec, host team.Host) (Runtime, error) {
	manifest, err := buildPodManifest(spec)
	if err != nil {
		return nil, err
	}
	schedulingTimeout, err := ReadDurationVar(schedulingTimeoutVar, defaultSchedulingTimeout)
	if err != nil {
		return nil, err
	}
	selector := "--selector=" + instanceLabel + "=" + spec.formatInstanceName()
	return &kubernetesRuntime{host: host, manifest: manifest, selector: selector, schedulingTimeout: schedulingTimeout},
		checkInstalled("kubectl", "install kubectl")
}

// ReadDurationVar returns the duration in the environment variable name, or defaultValue if it is not set.
func ReadDurationVar(name string, defaultValue time.Duration) (time.Duration, error) {
	text := os.Getenv(name)
	if text == "" {
		return defaultValue, nil
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration < time.Second {
		return 0, errkind.Usage.Errorf("%s is %.40q; use a duration of at least 1s, such as 5m", name, text)
	}
	return duration, nil
}

func (*kubernetesRuntime) IsEphemeral() bool { return true }

func (r *kubernetesRuntime) buildArgv(args ...string) []string {
	argv := []string{"kubectl"}
	if r.host.Context != "" {
		argv = append(argv, "--context="+r.host.Context)
	}
	if r.host.Namespace != "" {
		argv = append(argv, "--namespace="+r.host.Namespace)
	}
	return append(argv, args...)
}

func (r *kubernetesRuntime) runKubectl(ctx context.Context, stdin []byte, args ...string) ([]byte, error) {
	output, err := readOutput(ctx, commandTimeout, stdin, r.buildArgv(args...))
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, r.SuggestFix(err.Error()))
	}
	return output, nil
}

func (r *kubernetesRuntime) getContainerName() string { return r.manifest.Spec.Containers[0].Name }

func (r *kubernetesRuntime) IsRunning(ctx context.Context) (bool, error) {
	output, err := r.runKubectl(ctx, nil, "get", "pods", r.selector, "--output=json")
	if err != nil {
		return false, err
	}
	var list struct {
		Items []podStatus `json:"items"`
	}
	if err := json.Unmarshal(output, &list); err != nil {
		return false, fmt.Errorf("decode the output of kubectl: %w", err)
	}
	index := slices.IndexFunc(list.Items, func(pod podStatus) bool { return pod.isRunning(r.getContainerName()) })
	if index >= 0 {
		r.podName = list.Items[index].Metadata.Name
	}
	return index >= 0, nil
}

func (r *kubernetesRuntime) Start(ctx context.Context) error {
	isRunning, err := r.IsRunning(ctx)
	if isRunning || err != nil {
		return err
	}
	manifest, err := json.Marshal(r.manifest)
	if err != nil {
		return err
	}
	name, err := r.runKubectl(ctx, manifest, "create", "--filename=-", "--output=jsonpath={.metadata.name}")
	if err != nil {
		return err
	}
	r.podName = strings.TrimSpace(string(name))
	return r.waitForPod(ctx)
}

// waitForPod watches the pod until its container runs, or it is clear that it will not.
func (r *kubernetesRuntime) waitForPod(ctx context.Context) error {
	timeoutErr := fmt.Errorf("its pod did not start within %s; see `kubectl get events`", imagePullTimeout)
	ctx, cancelTimeout := context.WithTimeoutCause(ctx, imagePullTimeout, timeoutErr)
	defer cancelTimeout()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var stderr tailBuffer
	watch := newCommand(ctx, r.buildArgv("get", "pod", r.podName, "--watch", "--output=json"))
	watch.Stderr = &stderr
	proc.SetParentDeathSignal(watch)
	stdout, err := watch.StdoutPipe()
	if err != nil {
		return err
	}
	if err := watch.Start(); err != nil {
		return err
	}
	err = r.readPodUpdates(jsontext.NewDecoder(stdout), cancel)
	cause := context.Cause(ctx)
	cancel(nil)
	logging.DebugOnError(watch.Wait(), "watch pod")
	if errors.Is(err, errWatchEnded) {
		return cmp.Or(cause, fmt.Errorf("%w: %s", err, stderr.String()))
	}
	return err
}

var errWatchEnded = errors.New("kubectl stopped watching the pod")

// readPodUpdates calls cancelWatch if the pod stays unschedulable.
func (r *kubernetesRuntime) readPodUpdates(decoder *jsontext.Decoder, cancelWatch context.CancelCauseFunc) error {
	stopSchedulingTimer := func() bool { return false }
	defer func() { stopSchedulingTimer() }()
	schedulingDeadline := time.Now().Add(r.schedulingTimeout)
	for {
		var pod podStatus
		if err := json.UnmarshalDecode(decoder, &pod); err != nil {
			logging.DebugOnError(err, "decode pod")
			return errWatchEnded
		}
		if pod.isRunning(r.getContainerName()) {
			return nil
		}
		if err := pod.findStartFailure(); err != nil {
			return err
		}
		stopSchedulingTimer()
		if reason := pod.findSchedulingFailure(); reason != "" {
			err := fmt.Errorf("its pod is unschedulable (%s); change the pod template, or set %s to wait for a node", reason, schedulingTimeoutVar)
			stopSchedulingTimer = time.AfterFunc(time.Until(schedulingDeadline), func() { cancelWatch(err) }).Stop
		}
	}
}

func (r *kubernetesRuntime) BuildCommand(_ context.Context, remoteArgv []string) (argv []string, release func(), err error) {
	return append(r.buildArgv("exec", "--stdin", r.podName, "--container="+r.getContainerName(), "--"), remoteArgv...), func() {}, nil
}

func (r *kubernetesRuntime) Remove(ctx context.Context) error {
	_, err := r.runKubectl(ctx, nil, "delete", "pods", r.selector, "--grace-period=1", "--ignore-not-found")
	return err
}

func (r *kubernetesRuntime) SuggestFix(errorText string) string {
	switch {
	case strings.Contains(errorText, "cannot ") && strings.Contains(errorText, "forbidden"):
		return "allow create, get, list, watch and delete on pods, and create and get on pods/exec"
	case strings.Contains(errorText, "is invalid"), strings.Contains(errorText, "BadRequest"):
		return "correct the pod template"
	}
	return "check that `" + strings.Join(r.buildArgv("get", "pods"), " ") + "` works, and that the namespace exists"
}
