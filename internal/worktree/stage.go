package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// maxNewFileBytes is the size above which a new file is committed only through Git LFS.
const maxNewFileBytes = 50 << 20

func describeExcludedFiles(dir string, files []string) string {
	if len(files) == 0 {
		return ""
	}
	return fmt.Sprintf("Not committed, and kept in %s: %s. Files that were copied into the worktree, "+
		"files that the base commit ignores, and new files over 50 MB outside Git LFS are never committed automatically.",
		dir, formatFileList(files))
}

// stageChanges is `git add --all`, except for the files that are new since baseCommit and are
// never committed automatically. It unstages and returns those. The .gitignore files of baseCommit
// and of otherBaseCommits apply, except to a file that was staged with `git add --force`.
func (g gitClient) stageChanges(ctx context.Context, baseCommit string, otherBaseCommits ...string) (excludedFiles []string, err error) {
	if err := g.run(ctx, "add", "--update"); err != nil {
		return nil, err
	}
	untrackedFiles, err := g.readRecords(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	for index, file := range untrackedFiles {
		untrackedFiles[index] = strings.TrimSuffix(file, "/") // a nested repository
	}
	addedFiles, err := g.readRecords(ctx, "diff-index", "--cached", "-z", "--name-only", "--diff-filter=A", baseCommit, "--")
	if err != nil || len(untrackedFiles)+len(addedFiles) == 0 {
		return nil, err
	}
	newFiles := slices.Concat(untrackedFiles, addedFiles)
	isExcluded, err := g.findExcludedFiles(ctx, newFiles, append(otherBaseCommits, baseCommit))
	if err != nil {
		return nil, err
	}
	includedFiles := slices.DeleteFunc(untrackedFiles, func(file string) bool { return isExcluded[file] })
	if err := g.updateIndex(ctx, includedFiles, "--add", "--remove", "--replace"); err != nil {
		return nil, err
	}
	largeFiles, err := g.listLargeBlobs(ctx, baseCommit)
	if err != nil {
		return nil, err
	}
	excludedFiles = append(slices.DeleteFunc(newFiles, func(file string) bool { return !isExcluded[file] }), largeFiles...)
	slices.Sort(excludedFiles)
	excludedFiles = slices.Compact(excludedFiles)
	return excludedFiles, g.updateIndex(ctx, excludedFiles, "--force-remove")
}

func (g gitClient) updateIndex(ctx context.Context, files []string, options ...string) error {
	if len(files) == 0 {
		return nil
	}
	return g.withRecords(files).run(ctx, slices.Concat([]string{"update-index"}, options, []string{"-z", "--stdin"})...)
}

func (g gitClient) withRecords(records []string) gitClient {
	return g.withStdin(strings.Join(records, "\x00") + "\x00")
}

func (g gitClient) findExcludedFiles(ctx context.Context, newFiles, baseCommits []string) (map[string]bool, error) {
	isExcluded := map[string]bool{}
	for _, commit := range slices.Compact(baseCommits) {
		ignoredFiles, err := g.listIgnoredByCommit(ctx, commit, newFiles)
		if err != nil {
			return nil, err
		}
		for _, file := range ignoredFiles {
			isExcluded[file] = true
		}
	}
	if len(isExcluded) > 0 {
		forcedFiles, err := g.readRecords(ctx, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
		if err != nil {
			return nil, err
		}
		for _, file := range forcedFiles {
			delete(isExcluded, file)
		}
	}
	installedFiles, err := readManifest(g.gitDir)
	if err != nil {
		return nil, err
	}
	for _, file := range newFiles {
		if _, isInstalled := installedFiles[file]; isInstalled || g.isLargeOutsideLFS(ctx, file) {
			isExcluded[file] = true
		}
	}
	return isExcluded, nil
}

// isLargeOutsideLFS keeps a large file out of the object database. listLargeBlobs makes the final decision.
func (g gitClient) isLargeOutsideLFS(ctx context.Context, file string) bool {
	info, err := os.Lstat(filepath.Join(g.dir, file))
	if err != nil || info.Size() <= maxNewFileBytes {
		return false
	}
	attribute, err := g.readOutput(ctx, "check-attr", "filter", "--", file)
	return err != nil || !strings.HasSuffix(attribute, ": filter: lfs")
}

// listLargeBlobs returns the files staged since baseCommit whose content exceeds
// maxNewFileBytes. It does not return a file that was only renamed.
func (g gitClient) listLargeBlobs(ctx context.Context, baseCommit string) (files []string, err error) {
	records, err := g.readRecords(ctx, "diff-index", "--cached", "-z", "--find-renames=100%", "--diff-filter=A", baseCommit, "--")
	if err != nil || len(records) == 0 {
		return nil, err
	}
	var objectIDs strings.Builder
	for change := range slices.Chunk(records, 2) {
		objectIDs.WriteString(strings.Fields(change[0])[3] + "\n")
	}
	sizes, err := g.withStdin(objectIDs.String()).readOutput(ctx, "cat-file", "--batch-check=%(objectsize)")
	for index, line := range strings.Split(sizes, "\n") {
		if size, parseErr := strconv.ParseInt(line, 10, 64); parseErr == nil && size > maxNewFileBytes { // a gitlink has no size
			files = append(files, records[2*index+1])
		}
	}
	return files, err
}

// listIgnoredByCommit returns those of files that the .gitignore files of commit match.
func (g gitClient) listIgnoredByCommit(ctx context.Context, commit string, files []string) (ignoredFiles []string, err error) {
	ignoreFiles, err := g.listIgnoreFiles(ctx, commit, files)
	if err != nil || len(ignoreFiles) == 0 {
		return nil, err
	}
	gitDir, err := g.readOutput(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return nil, err
	}
	err = withTemporaryDir(func(root *os.Root) error {
		for _, name := range ignoreFiles {
			rules, err := g.readOutput(ctx, "cat-file", "blob", commit+":"+name)
			if err := errors.Join(err, root.MkdirAll(path.Dir(name), 0o700), root.WriteFile(name, []byte(rules), 0o600)); err != nil {
				return err
			}
		}
		paths := make([]string, len(files))
		for index, file := range files {
			paths[index] = "./" + file // git would parse a leading colon as pathspec magic
		}
		git := gitClient{dir: root.Name(), gitDir: gitDir}
		ignoredFiles, err = git.withRecords(paths).readRecords(ctx, "check-ignore", "--no-index", "-z", "--stdin")
		if hasExitCode(err, 1) {
			return nil
		}
		return err
	})
	for index, file := range ignoredFiles {
		ignoredFiles[index] = strings.TrimPrefix(file, "./")
	}
	return ignoredFiles, err
}

// listIgnoreFiles returns the .gitignore files of commit in the ancestor directories of files.
func (g gitClient) listIgnoreFiles(ctx context.Context, commit string, files []string) (ignoreFiles []string, err error) {
	isVisited := map[string]bool{}
	var candidates []string
	var query strings.Builder
	for _, file := range files {
		for dir := path.Dir(file); !isVisited[dir]; dir = path.Dir(dir) {
			isVisited[dir] = true
			if name := path.Join(dir, ".gitignore"); !strings.Contains(name, "\n") {
				candidates = append(candidates, name)
				query.WriteString(commit + ":" + name + "\n")
			}
		}
	}
	objectTypes, err := g.withStdin(query.String()).readOutput(ctx, "cat-file", "--batch-check=%(objecttype)")
	for index, objectType := range strings.Split(objectTypes, "\n") {
		if objectType == "blob" {
			ignoreFiles = append(ignoreFiles, candidates[index])
		}
	}
	return ignoreFiles, err
}

func withTemporaryDir(action func(*os.Root) error) error {
	dir, err := os.MkdirTemp("", "teams-git-")
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err == nil {
		err = errors.Join(action(root), root.Close())
	}
	return errors.Join(err, os.RemoveAll(dir))
}
