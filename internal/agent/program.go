package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"teams/internal/errkind"
	"teams/internal/logging"
	"teams/internal/sanitize"
	"teams/team"
)

// Program is the executable of one kind of agent.
type Program struct {
	// Name is looked up on the PATH. If it contains a slash, it is a path, resolved
	// against the member's directory.
	Name string
	// Install is the command that installs or updates the program, if one is known.
	Install string
	// MinVersion is the minimum supported version, such as "2.1.0".
	MinVersion string
}

// BuildEnv returns the environment that member would inherit from this process. It is
// for checks that run before a RunConfig exists.
func BuildEnv(member team.Member) []string {
	env := os.Environ()
	for key, value := range member.Env {
		env = append(env, key+"="+value)
	}
	return env
}

// Getenv returns the value of key in env. As in os/exec, the last entry takes precedence.
func Getenv(env []string, key string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, key+"="); ok {
			return value
		}
	}
	return ""
}

// CheckInstalled returns an error with an install hint if the program is not on member's PATH.
func (p Program) CheckInstalled(member team.Member) error {
	_, err := p.FindExecutable(member.Dir, BuildEnv(member))
	return err
}

// BuildCommand returns the command that runs the program, found on the PATH of config.Env.
func (p Program) BuildCommand(config RunConfig, args ...string) (*exec.Cmd, error) {
	path, err := p.FindExecutable(config.Member.Dir, config.Env)
	if err != nil {
		return nil, err
	}
	return exec.Command(path, args...), nil
}

// FindExecutable returns the path of the program on the PATH of env.
func (p Program) FindExecutable(workDirectory string, env []string) (string, error) {
	if strings.Contains(p.Name, "/") {
		return p.resolveExecutablePath(workDirectory)
	}
	for _, directory := range filepath.SplitList(Getenv(env, "PATH")) {
		// A relative entry would let a project supply the executable.
		if !filepath.IsAbs(directory) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(directory, p.Name)); err == nil {
			return path, nil
		}
	}
	if path := FindShellAlias(Getenv(env, "HOME"), p.Name); path != "" {
		return "", errkind.Usage.Errorf("%q is only a shell alias or function, defined in %s, and teams cannot run those; "+
			"put the program, or a script that runs it, on the PATH", p.Name, path)
	}
	return "", errkind.Usage.Errorf("%q is not on the PATH; %s", p.Name, p.formatInstallHint("install"))
}

func (p Program) resolveExecutablePath(workDirectory string) (string, error) {
	path := p.Name
	if !filepath.IsAbs(path) {
		absolutePath, err := filepath.Abs(filepath.Join(workDirectory, path))
		if err != nil {
			return "", fmt.Errorf("cannot resolve %q: %w", p.Name, err)
		}
		path = absolutePath
	}
	if _, err := exec.LookPath(path); err != nil {
		return "", errkind.Usage.Errorf("cannot run %q: %w", p.Name, errors.Unwrap(err))
	}
	return path, nil
}

func (p Program) formatInstallHint(verb string) string {
	if p.Install == "" {
		return verb + " it"
	}
	return verb + " it with: " + p.Install
}

// GetVersion runs the program with --version and returns the version that it prints. It
// returns an error with an install hint if the program is missing, fails or is too old.
func (p Program) GetVersion(ctx context.Context, member team.Member) (string, error) {
	env := BuildEnv(member)
	path, err := p.FindExecutable(member.Dir, env)
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, path, "--version")
	cmd.Env = env
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	if exitErr, ok := errors.AsType[*exec.ExitError](err); ok && len(exitErr.Stderr) > 0 {
		err = fmt.Errorf("%w: %s", err, sanitize.Line(string(exitErr.Stderr), 200))
	}
	if err != nil {
		return "", fmt.Errorf("%s --version failed (%w); %s", p.Name, err, p.formatInstallHint("reinstall"))
	}
	return p.CheckVersion(string(output))
}

// CheckVersion returns the first version number in output. It returns an error if there
// is none, or if it is below p.MinVersion.
func (p Program) CheckVersion(output string) (string, error) {
	version := regexp.MustCompile(`\d+(\.\d+)+`).FindString(output)
	if version == "" {
		return "", fmt.Errorf("%s reported %q as its version; %s", p.Name, sanitize.Line(output, 80), p.formatInstallHint("reinstall"))
	}
	if slices.Compare(parseVersion(version), parseVersion(p.MinVersion)) < 0 {
		return version, errkind.Usage.Errorf("%s %s is too old, and %s or later is required; %s",
			p.Name, version, p.MinVersion, p.formatInstallHint("update"))
	}
	return version, nil
}

func parseVersion(version string) []int {
	var components []int
	for field := range strings.FieldsFuncSeq(version, func(char rune) bool { return char == '.' }) {
		component, err := strconv.Atoi(field)
		logging.DebugOnError(err, "parse version")
		components = append(components, component)
	}
	return components
}
