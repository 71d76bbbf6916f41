package settings

import (
	"crypto/sha256"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"teams/internal/logging"
	"teams/team"
)

// GrantTrust records that the user has reviewed and accepted requests. It replaces the
// records for earlier contents of the same files.
func GrantTrust(requests []TrustRequest) error {
	for _, request := range requests {
		if err := request.writeRecord(); err != nil {
			return fmt.Errorf("writing the trust record for %s: %w", request.Path, err)
		}
	}
	return nil
}

func filterUntrusted(requests []TrustRequest) ([]TrustRequest, error) {
	var untrusted []TrustRequest
	for _, request := range requests {
		granted, err := request.isGranted()
		if err != nil {
			return nil, fmt.Errorf("reading the trust record for %s: %w", request.Path, err)
		}
		if !granted {
			untrusted = append(untrusted, request)
		}
	}
	return untrusted, nil
}

// getRecordPath returns the trust record of r.Path. Each path has its own record, so writers need no lock.
func (r TrustRequest) getRecordPath() (string, error) {
	stateDirectory, err := team.GetStateDir()
	if err != nil {
		return "", err
	}
	// Symlinks stay unresolved, so that a cloned repository cannot reuse another project's record.
	name := fmt.Sprintf("%x", sha256.Sum256([]byte(r.Path)))
	if r.headless {
		name += "-headless"
	}
	return filepath.Join(stateDirectory, ".trust", name+".json"), nil
}

// isGranted reports whether the record has r.Hash and every one of r.Lines. The hash alone is
// insufficient: the same bytes gain privileges if a directory becomes a symlink, or if an
// overriding setting is removed.
func (r TrustRequest) isGranted() (bool, error) {
	path, err := r.getRecordPath()
	if err != nil {
		return false, err
	}
	data, err := os.ReadFile(path)
	if isNotExist(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	var record TrustRequest
	if err := json.Unmarshal(data, &record); err != nil {
		// A corrupt record grants nothing, and the next GrantTrust replaces it.
		logging.WarnOnError(err, "parse trust record", "path", path)
		return false, nil
	}
	slices.Sort(record.Lines)
	hasNewLine := slices.ContainsFunc(r.Lines, func(line string) bool {
		_, found := slices.BinarySearch(record.Lines, line)
		return !found
	})
	return record.Hash == r.Hash && !hasNewLine, nil
}

func (r TrustRequest) writeRecord() error {
	path, err := r.getRecordPath()
	if err != nil {
		return err
	}
	data, err := json.Marshal(r, jsontext.Multiline(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	directory := filepath.Dir(path)
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(directory))
}
