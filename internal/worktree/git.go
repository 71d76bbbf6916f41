package worktree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"teams/internal/sanitize"
)

const (
	// terminationGracePeriod is the time between SIGTERM and SIGKILL for a cancelled git.
	terminationGracePeriod = 5 * time.Second
	maxErrorOutputBytes    = 2000
)

// gitClient runs git in one working tree.
type gitClient struct {
	dir    string
	gitDir string // dir's git directory; "" lets git discover it
	stdin  string
	config []string // KEY=value overrides
	env    []string // additional KEY=value variables
	// usesHooksPath leaves core.hooksPath as configured, for a command that only reads it.
	usesHooksPath bool
}

// gitError is a git command that exited with a non-zero code.
type gitError struct {
	subcommand string
	exitCode   int
	output     string
}

func (e *gitError) Error() string { return "git " + e.subcommand + ": " + e.output }

func hasExitCode(err error, exitCode int) bool {
	gitErr, ok := errors.AsType[*gitError](err)
	return ok && gitErr.exitCode == exitCode
}

// buildCommand returns a git command that runs no hook, cannot prompt, and starts
// no background process.
func (g gitClient) buildCommand(ctx context.Context, args []string) *exec.Cmd {
	globalArgs := []string{"--no-optional-locks", "-C", g.dir}
	if g.gitDir != "" {
		globalArgs = append(globalArgs, "--git-dir="+g.gitDir, "--work-tree=.")
	}
	overrides := []string{
		"core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false",
		"commit.gpgSign=false", "rerere.enabled=false", "submodule.recurse=false", "color.ui=false",
		"core.filesRefLockTimeout=5000", "core.packedRefsTimeout=5000",
	}
	if !g.usesHooksPath {
		overrides = append(overrides, "core.hooksPath=/dev/null")
	}
	for _, override := range append(overrides, g.config...) {
		globalArgs = append(globalArgs, "-c", override)
	}
	cmd := exec.CommandContext(ctx, "git", append(globalArgs, args...)...)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), isRepositoryVariable), "LC_ALL=C", "GIT_TERMINAL_PROMPT=0")
	cmd.Env = append(cmd.Env, g.env...)
	cmd.Stdin = strings.NewReader(g.stdin)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// On SIGTERM git removes its lock files.
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = terminationGracePeriod
	return cmd
}

// isRepositoryVariable reports whether a KEY=value assignment would direct git to
// another repository. Git sets these variables for its hooks and aliases.
func isRepositoryVariable(assignment string) bool {
	key, _, _ := strings.Cut(assignment, "=")
	switch key {
	case "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE", "GIT_PREFIX":
		return true
	}
	return false
}

// readOutput runs git and returns its stdout without the final newline, also with an error.
func (g gitClient) readOutput(ctx context.Context, args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := g.buildCommand(ctx, args)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	err := cmd.Run()
	output := strings.TrimSuffix(stdout.String(), "\n")
	switch {
	case err == nil:
		return output, nil
	case ctx.Err() != nil:
		return output, fmt.Errorf("git %s: %w", args[0], context.Cause(ctx))
	case cmd.ProcessState == nil:
		return output, fmt.Errorf("worktrees require git: %w", err)
	}
	message := cmp.Or(strings.TrimSpace(stderr.String()), output, err.Error())
	message = sanitize.Text(message[:min(len(message), maxErrorOutputBytes)])
	return output, &gitError{subcommand: args[0], exitCode: cmd.ProcessState.ExitCode(), output: message}
}

func (g gitClient) run(ctx context.Context, args ...string) error {
	_, err := g.readOutput(ctx, args...)
	return err
}

// runPredicate runs a command that exits with 0 for true and 1 for false.
func (g gitClient) runPredicate(ctx context.Context, args ...string) (bool, error) {
	err := g.run(ctx, args...)
	if hasExitCode(err, 1) {
		return false, nil
	}
	return err == nil, err
}

// readRecords runs a command that prints NUL-terminated records.
func (g gitClient) readRecords(ctx context.Context, args ...string) ([]string, error) {
	output, err := g.readOutput(ctx, args...)
	return splitRecords(output), err
}

func splitRecords(text string) []string {
	return strings.FieldsFunc(text, func(char rune) bool { return char == 0 })
}

func (g gitClient) withStdin(stdin string) gitClient {
	g.stdin = stdin
	return g
}

// withIdentity returns a client that commits as the user, or as fallbackName if the
// user has no configured identity.
func (g gitClient) withIdentity(ctx context.Context, fallbackName string) gitClient {
	configOnly := gitClient{dir: g.dir, config: []string{"user.useConfigOnly=true"}}
	if configOnly.run(ctx, "var", "GIT_AUTHOR_IDENT") != nil || configOnly.run(ctx, "var", "GIT_COMMITTER_IDENT") != nil {
		g.config = []string{"user.name=" + fallbackName, "user.email=teams@localhost"}
	}
	return g
}

// resolveCommit returns the commit ID of revision, or "" if there is no such commit.
func (g gitClient) resolveCommit(ctx context.Context, revision string) (string, error) {
	commit, err := g.readOutput(ctx, "rev-parse", "--quiet", "--verify", revision+"^{commit}")
	if hasExitCode(err, 1) {
		return "", nil
	}
	return commit, err
}

func (g gitClient) isAncestor(ctx context.Context, ancestor, descendant string) (bool, error) {
	return g.runPredicate(ctx, "merge-base", "--is-ancestor", ancestor, descendant)
}

// isDirty reports whether any change is uncommitted, including those that the user's
// status settings hide.
func (g gitClient) isDirty(ctx context.Context) (bool, error) {
	status, err := g.readOutput(ctx, "status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none")
	return status != "", err
}

// fastForward advances HEAD to commit. It fails and changes nothing if that would
// overwrite a local change or an ignored file.
func (g gitClient) fastForward(ctx context.Context, commit string) error {
	return g.run(ctx, "merge", "--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore",
		"--no-verify-signatures", commit)
}

// commitIndex commits the index. The message can start with #, as a task's does.
func (g gitClient) commitIndex(ctx context.Context, message string) error {
	return g.withStdin(sanitize.Text(message)).run(ctx, "commit", "--quiet", "--allow-empty", "--cleanup=whitespace", "--file=-")
}

func (g gitClient) fetchRefspec(ctx context.Context, remote, refspec string) error {
	return g.run(ctx, "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", remote, refspec)
}

type indexEntry struct{ mode, objectID, stage, path string }

// listIndexEntries returns the entries that selector, --stage or --unmerged, selects.
func (g gitClient) listIndexEntries(ctx context.Context, selector string) ([]indexEntry, error) {
	records, err := g.readRecords(ctx, "ls-files", "-z", selector)
	if err != nil {
		return nil, err
	}
	entries := make([]indexEntry, len(records))
	for index, record := range records {
		entry := &entries[index]
		entry.mode, record, _ = strings.Cut(record, " ")
		entry.objectID, record, _ = strings.Cut(record, " ")
		entry.stage, entry.path, _ = strings.Cut(record, "\t")
	}
	return entries, nil
}
