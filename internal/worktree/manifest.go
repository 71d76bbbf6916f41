package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"teams/internal/logging"
)

// manifestFile, in a git directory, lists the untracked files that were copied in or that the setup command created.
const manifestFile = "teams-installed"

// retentionNotice ends the description of a worktree that is kept only for its ignored files.
const retentionNotice = "; `teams rm` deletes them)"

// manifest maps a path to its size, mode and modification time.
type manifest map[string]string

// scanUntrackedFiles returns the manifest of the files that `git ls-files --others` lists with options.
func (g gitClient) scanUntrackedFiles(ctx context.Context, options ...string) (manifest, error) {
	files, err := g.readRecords(ctx, append([]string{"ls-files", "-z", "--others"}, options...)...)
	scanned := make(manifest, len(files))
	for _, file := range files {
		info, statErr := os.Lstat(filepath.Join(g.dir, file))
		logging.DebugOnError(statErr, "stat untracked file")
		if statErr == nil {
			scanned[file] = fmt.Sprintf("%d,%o,%d", info.Size(), info.Mode(), info.ModTime().UnixNano())
		}
	}
	return scanned, err
}

func (m manifest) write(gitDir string) error {
	var content strings.Builder
	for file, attributes := range m {
		content.WriteString(attributes + " " + file + "\x00")
	}
	return os.WriteFile(filepath.Join(gitDir, manifestFile), []byte(content.String()), 0o600)
}

// readManifest returns an empty manifest if gitDir is "" or has none.
func readManifest(gitDir string) (manifest, error) {
	stored := manifest{}
	if gitDir == "" {
		return stored, nil
	}
	content, err := readOptionalFile(gitDir, manifestFile)
	for _, record := range splitRecords(content) {
		attributes, file, _ := strings.Cut(record, " ")
		stored[file] = attributes
	}
	return stored, err
}

// listChangedSince returns the files of m that previous lacks, or has with other attributes.
func (m manifest) listChangedSince(previous manifest) (files []string) {
	for file, attributes := range m {
		if previous[file] != attributes {
			files = append(files, file)
		}
	}
	slices.Sort(files)
	return files
}

// recordInstalledFiles records that the untracked files of a new worktree are not the member's
// work. They are never committed, and unless they change they do not prevent its removal.
func (g gitClient) recordInstalledFiles(ctx context.Context, gitDir string) error {
	installedFiles, err := g.scanUntrackedFiles(ctx)
	if err != nil {
		return err
	}
	return installedFiles.write(gitDir)
}

// listChangedUntrackedFiles returns the untracked files that options select and that a member has created or changed.
func (g gitClient) listChangedUntrackedFiles(ctx context.Context, gitDir string, options ...string) ([]string, error) {
	installedFiles, err := readManifest(gitDir)
	if err != nil {
		return nil, err
	}
	currentFiles, err := g.scanUntrackedFiles(ctx, options...)
	return currentFiles.listChangedSince(installedFiles), err
}

// hasUncommittedWork is isDirty, except for installed files that are unchanged.
func (g gitClient) hasUncommittedWork(ctx context.Context, gitDir string) (bool, error) {
	status, err := g.readOutput(ctx, "status", "--porcelain", "--untracked-files=no", "--ignore-submodules=none")
	if status != "" || err != nil {
		return status != "", err
	}
	files, err := g.listChangedUntrackedFiles(ctx, gitDir, "--exclude-standard")
	return len(files) > 0, err
}

// describeIgnoredWork returns the location of the ignored files that member has created or changed, or "".
func (r Repo) describeIgnoredWork(ctx context.Context, member, gitDir string) (string, error) {
	git := gitClient{dir: r.WorktreeDir(member)}
	if r.DiscardIgnoredFiles || gitDir == "" || !mayExist(gitDir, readyFile) || !mayExist(git.dir, ".git") {
		return "", nil
	}
	changedFiles, err := git.listChangedUntrackedFiles(ctx, gitDir, "--ignored", "--exclude-standard")
	if err != nil || len(changedFiles) == 0 {
		return "", err
	}
	return git.dir + " (ignored files: " + formatFileList(changedFiles) + retentionNotice, nil
}

// HasOnlyIgnoredFiles reports whether description, which ends with a result of Remove,
// is of a worktree that Remove deletes if DiscardIgnoredFiles is set.
func HasOnlyIgnoredFiles(description string) bool {
	return strings.HasSuffix(description, retentionNotice)
}
