package remote

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"teams/internal/logging"
	"teams/internal/shell"
	"teams/launcher/runtime"
)

const (
	loginShellTimeout = 10 * time.Second
	// envMarker separates the output of the shell's start-up files from the environment.
	envMarker = "\x00teams-remote-env\x00"
)

func printEnv() error {
	_, err := fmt.Print(envMarker + strings.Join(os.Environ(), "\x00") + "\x00")
	return err
}

// loadLoginEnv adds the environment of the user's login shell to this process's. The PATH of a
// plain ssh command lacks the directories in which agents are usually installed.
func loadLoginEnv(ctx context.Context, executable string) error {
	ctx, cancel := context.WithTimeout(ctx, loginShellTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, os.Getenv("SHELL"), "-l", "-c", shell.Join([]string{executable, runtime.RemoteCommand, envCommand}))
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.WaitDelay = 100 * time.Millisecond
	output, err := command.Output()
	logging.DebugOnError(err, "run login shell")
	originalPath := filepath.SplitList(os.Getenv("PATH"))
	_, pairs, _ := strings.Cut(string(output), envMarker)
	if err := setEnv(strings.Split(pairs, "\x00")); err != nil {
		return err
	}
	directories := filepath.SplitList(os.Getenv("PATH"))
	for _, directory := range append(originalPath, filepath.Join(os.Getenv("HOME"), ".local", "bin")) {
		if !slices.Contains(directories, directory) {
			directories = append(directories, directory)
		}
	}
	return os.Setenv("PATH", strings.Join(directories, ":"))
}

func setEnv(pairs []string) (err error) {
	for _, pair := range pairs {
		if key, value, isPair := strings.Cut(pair, "="); isPair && key != "" {
			err = errors.Join(err, os.Setenv(key, value))
		}
	}
	return err
}

// ensureWritableHome sets HOME to a directory in rootDir if the container's user has no home that it can write.
func ensureWritableHome(rootDir string) error {
	const writeAccess = 2
	if syscall.Access(os.Getenv("HOME"), writeAccess) == nil {
		return nil
	}
	home := filepath.Join(rootDir, "home")
	return errors.Join(os.MkdirAll(home, 0o700), os.Setenv("HOME", home))
}
