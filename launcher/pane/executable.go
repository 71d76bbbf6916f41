package pane

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"teams/internal/agent"
	"teams/internal/logging"
	hostruntime "teams/launcher/runtime"
	"teams/team/store"
)

// minFreeSpaceFactor is the multiple of the executable's size that must be free for it to be copied.
const minFreeSpaceFactor = 4

// GetExecutablePath returns the `teams` executable that is pinned for the run. Supervisors,
// hooks and MCP servers use it, so that the installed one can be moved or deleted meanwhile.
func GetExecutablePath(teamStore *store.Store) string {
	return filepath.Join(teamStore.RunDir(), "bin", "teams")
}

// AddExecutableToPath returns env with the pinned executable's directory first in PATH.
func AddExecutableToPath(env []string, teamStore *store.Store) []string {
	directory := filepath.Dir(GetExecutablePath(teamStore))
	path := agent.Getenv(env, "PATH")
	// An empty PATH selects the shell's default, and a PATH entry cannot contain a colon.
	if path == "" || strings.Contains(directory, ":") || strings.HasPrefix(path, directory+":") {
		return env
	}
	return append(env, "PATH="+directory+":"+path)
}

// PinExecutable makes GetExecutablePath a symbolic link to a hard link of this process's
// executable. Where no hard link is possible, as across file systems, it links to the executable
// itself, and CompleteExecutablePin later makes a copy. So no start waits for a copy.
func (m *Manager) PinExecutable() error {
	source, err := os.Executable()
	if err != nil {
		return err
	}
	source, err = filepath.EvalSymlinks(source) // macOS returns the path that was executed
	if err != nil {
		return err
	}
	pinned := GetExecutablePath(m.store)
	if err := os.MkdirAll(filepath.Dir(pinned), 0o700); err != nil {
		return err
	}
	if err := os.Remove(pinned); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	linkBundleDir(source, pinned)
	hardLink, err := m.createHardLink(source)
	if err != nil {
		logging.DebugOnError(err, "hard-link executable")
		return os.Symlink(source, pinned)
	}
	return os.Symlink(hardLink, pinned)
}

// createHardLink links source into a new runtime directory. A hard link has the mode of source,
// so it cannot be in the team's directory, where every file is private to the user.
func (m *Manager) createHardLink(source string) (path string, err error) {
	directory, err := os.MkdirTemp(filepath.Split(m.GetRuntimeDirPattern()))
	if err != nil {
		return "", err
	}
	path = filepath.Join(directory, "teams")
	if err := os.Link(source, path); err != nil {
		return "", errors.Join(err, os.Remove(directory))
	}
	return filepath.Abs(path)
}

// findHardLinkDir returns the directory of createHardLink, or "" if the pin does not use one.
func (m *Manager) findHardLinkDir() string {
	target, err := os.Readlink(GetExecutablePath(m.store))
	if err != nil || !strings.HasPrefix(filepath.Base(filepath.Dir(target)), m.formatRuntimeDirPrefix()) {
		return ""
	}
	return filepath.Dir(target)
}

// CompleteExecutablePin replaces a symbolic link to the installed executable with a copy of
// this process's executable. After an error, the link is unchanged.
func (m *Manager) CompleteExecutablePin() error {
	pinned := GetExecutablePath(m.store)
	info, err := os.Lstat(pinned)
	if err != nil || info.Mode()&fs.ModeSymlink == 0 || m.findHardLinkDir() != "" {
		return err
	}
	source := pinned
	if runtime.GOOS == "linux" {
		source = "/proc/self/exe" // readable even if the file has already been deleted
	}
	temporary := pinned + ".tmp"
	if err := copyExecutable(source, temporary); err != nil {
		return errors.Join(err, os.RemoveAll(temporary))
	}
	return os.Rename(temporary, pinned)
}

func copyExecutable(sourcePath, targetPath string) error {
	source, err := os.Open(sourcePath)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	var fileSystem unix.Statfs_t
	if err := unix.Statfs(filepath.Dir(targetPath), &fileSystem); err != nil {
		return err
	}
	if freeBytes := fileSystem.Bavail * uint64(fileSystem.Bsize); freeBytes < minFreeSpaceFactor*uint64(info.Size()) {
		return fmt.Errorf("only %d bytes are free for %s", freeBytes, targetPath)
	}
	target, err := os.OpenFile(targetPath, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o700)
	if err != nil {
		return err
	}
	_, copyErr := io.Copy(target, source)
	if err := errors.Join(copyErr, target.Close()); err != nil {
		return err
	}
	if err := unix.Access(targetPath, unix.X_OK); err != nil { // a noexec mount
		return fmt.Errorf("%s is not executable: %w", targetPath, err)
	}
	return nil
}

// linkBundleDir makes the executables for other platforms, if a package has them beside source, available beside pinned.
func linkBundleDir(source, pinned string) {
	if bundleDir := hostruntime.FindBundleDir(source); bundleDir != "" {
		link := filepath.Join(filepath.Dir(pinned), hostruntime.BundleDirName)
		logging.WarnOnError(errors.Join(os.RemoveAll(link), os.Symlink(bundleDir, link)), "link bundled executables")
	}
}
