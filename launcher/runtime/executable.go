package runtime

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	goruntime "runtime"
	"strings"

	"teams/internal/logging"
	"teams/internal/pathutil"
	"teams/team/store"
)

const (
	// executableVar names the executable for hosts of another platform: a local file, a local
	// directory of files named teams-OS-ARCH, or else a path on the host.
	executableVar = "TEAMS_REMOTE_BINARY"
	// BundleDirName is the directory, beside the executable, in which a package has the files teams-OS-ARCH.
	BundleDirName = "libexec"
)

// parsePlatform converts the output of `uname -sm` to OS-ARCH, in Go's names.
func parsePlatform(uname string) string {
	system, machine, _ := strings.Cut(strings.ToLower(formatErrorText(uname)), " ")
	return system + "-" + strings.NewReplacer("x86_64", "amd64", "aarch64", "arm64", "/", "").Replace(machine)
}

// selectExecutable returns the local file to upload to a host of platform or, if there is none, the program to run there.
func selectExecutable(platform string) (localPath, remoteProgram string, err error) {
	ownPath, err := os.Executable()
	if err != nil || platform == goruntime.GOOS+"-"+goruntime.GOARCH {
		return ownPath, "", err
	}
	// A supervisor runs a link to the executable, beside a link to the bundle.
	directory := cmp.Or(FindBundleDir(pathutil.Resolve(ownPath)), FindBundleDir(os.Args[0]))
	if configured := os.Getenv(executableVar); configured != "" {
		info, err := os.Stat(configured)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return "", configured, nil
		case err != nil || !info.IsDir():
			return configured, "", err
		}
		directory = configured
	}
	if path := filepath.Join(directory, filepath.Base("teams-"+platform)); directory != "" && pathutil.Exists(path) {
		return path, "", nil
	}
	return "", "teams", nil
}

// hashExecutable returns a prefix of the SHA-256 of file. The supervisors that share cacheDir compute it once.
func hashExecutable(ctx context.Context, file *os.File, info fs.FileInfo, cacheDir string) (string, error) {
	cachePath := filepath.Join(cacheDir, fmt.Sprintf("hash-%s-%d-%d", hashName(file.Name()), info.Size(), info.ModTime().UnixNano()))
	unlock, err := store.LockFile(ctx, cachePath)
	if err != nil {
		return "", err
	}
	defer unlock()
	cached, err := os.ReadFile(cachePath)
	if len(cached) > 0 || err != nil {
		return string(cached), err
	}
	digest := sha256.New()
	if _, err := io.Copy(digest, io.NewSectionReader(file, 0, info.Size())); err != nil {
		return "", err
	}
	hash := hex.EncodeToString(digest.Sum(nil)[:12])
	logging.WarnOnError(os.WriteFile(cachePath, []byte(hash), 0o600), "cache executable hash")
	return hash, nil
}

// FindBundleDir returns the BundleDirName of an unpacked archive or of an installation prefix, or "".
func FindBundleDir(executablePath string) string {
	for _, relativePath := range []string{BundleDirName, "../" + BundleDirName + "/teams"} {
		directory := filepath.Join(filepath.Dir(executablePath), relativePath)
		if filepath.IsAbs(directory) && pathutil.Exists(directory) {
			return directory
		}
	}
	return ""
}
