package runtime

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// engineVar names the container engine. The default is podman if it is installed, and otherwise docker.
const engineVar = "TEAMS_CONTAINER_ENGINE"

// containerRuntime runs a container with no mount, so it sees only the clone that it is sent.
type containerRuntime struct {
	engine, name, image string
}

func newContainerRuntime(spec Spec) (Runtime, error) {
	engine := os.Getenv(engineVar)
	if engine == "" {
		engine = "podman"
		if _, err := exec.LookPath(engine); err != nil {
			engine = "docker"
		}
	}
	return &containerRuntime{engine: engine, name: spec.formatInstanceName(), image: spec.Image},
		checkInstalled(engine, "install podman or docker, or set "+engineVar)
}

func (*containerRuntime) IsEphemeral() bool { return true }

func (r *containerRuntime) Start(ctx context.Context) error {
	isRunning, err := r.IsRunning(ctx)
	if isRunning || err != nil {
		return err
	}
	if err := r.Remove(ctx); err != nil { // it may be exiting
		return err
	}
	_, err = readOutput(ctx, imagePullTimeout, nil, []string{
		r.engine, "run", "--detach", "--rm", "--name", r.name, "--env", RootDirVar + "=" + instanceRootDir,
		"--entrypoint", "sh", r.image, "-c", instanceScript,
	})
	if err != nil {
		return fmt.Errorf("%w; check that `%s run %s sh` works", err, r.engine, r.image)
	}
	return nil
}

func (r *containerRuntime) IsRunning(ctx context.Context) (bool, error) {
	output, err := readOutput(ctx, commandTimeout, nil, []string{r.engine, "ps", "--quiet", "--filter", "name=" + r.name})
	if err != nil {
		return false, fmt.Errorf("%w; check that `%s ps` works", err, r.engine)
	}
	return strings.TrimSpace(string(output)) != "", nil
}

func (r *containerRuntime) BuildCommand(_ context.Context, remoteArgv []string) (argv []string, release func(), err error) {
	return slices.Concat([]string{r.engine, "exec", "--interactive", r.name}, remoteArgv), func() {}, nil
}

func (r *containerRuntime) Remove(ctx context.Context) error {
	argv := []string{r.engine, "rm", "--force", r.name}
	if filepath.Base(r.engine) == "podman" { // unlike docker, it waits 10 s before SIGKILL
		argv = append(argv, "--time=0")
	}
	_, removeErr := readOutput(ctx, commandTimeout, nil, argv)
	if removeErr == nil {
		return nil
	}
	if isRunning, err := r.IsRunning(ctx); isRunning || err != nil {
		return removeErr
	}
	return nil // there was none, or it is removing itself
}

func (r *containerRuntime) SuggestFix(string) string {
	return "check that the image " + r.image + " has sh, head, mkfifo and a writable /tmp"
}
