package claude

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"teams/internal/agent"
	"teams/internal/errkind"
	"teams/internal/logging"
	"teams/internal/pathutil"
	"teams/team"
)

// maxProjectNameLength is the length at which Claude Code truncates the name of a project's transcript directory, and appends a hash.
const maxProjectNameLength = 200

// CheckConversation returns an error unless lead's Claude Code has the conversation sessionID.
func CheckConversation(lead team.Member, sessionID string) error {
	if !regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`).MatchString(sessionID) {
		return errkind.Usage.Errorf("%.80q is not a session ID; /status in Claude Code shows the ID, which is a UUID", sessionID)
	}
	if directory := getMemberConfigDirectory(lead); !hasTranscript(directory, sessionID) {
		return errkind.NotFound.Errorf("Claude Code has no conversation %s in %s; /status in a session shows its ID", sessionID, directory)
	}
	return nil
}

// FindLatestConversation returns the session ID of the user's most recent conversation in directory.
func FindLatestConversation(lead team.Member, directory string) (string, error) {
	for _, path := range listTranscriptsNewestFirst(getMemberConfigDirectory(lead), directory) {
		sessionID := strings.TrimSuffix(filepath.Base(path), ".jsonl")
		if isUserConversation(path) && CheckConversation(lead, sessionID) == nil {
			return sessionID, nil
		}
	}
	return "", errkind.NotFound.Errorf(
		"Claude Code has no conversation to continue in %s; run this in the conversation's directory, or give --from-session ID", directory)
}

func getMemberConfigDirectory(member team.Member) string {
	return getConfigDirectory(agent.RunConfig{Member: member, Env: agent.BuildEnv(member)})
}

// listTranscriptsNewestFirst returns the paths of the transcripts of the sessions that were started in workDirectory.
func listTranscriptsNewestFirst(configDirectory, workDirectory string) (paths []string) {
	// Claude Code replaces each UTF-16 code unit.
	pattern := regexp.MustCompile(`[\x{10000}-\x{10FFFF}]`).ReplaceAllString(pathutil.Resolve(workDirectory), "--")
	pattern = regexp.MustCompile(`[^a-zA-Z0-9]`).ReplaceAllString(pattern, "-")
	if len(pattern) > maxProjectNameLength {
		pattern = pattern[:maxProjectNameLength] + "*"
	}
	matches, err := fs.Glob(os.DirFS(configDirectory), "projects/"+pattern+"/*.jsonl")
	logging.WarnOnError(err, "list transcripts")
	modifiedAt := map[string]time.Time{}
	for _, match := range matches {
		path := filepath.Join(configDirectory, match)
		info, err := os.Stat(path)
		logReadError(err)
		if err == nil {
			modifiedAt[path] = info.ModTime()
			paths = append(paths, path)
		}
	}
	slices.SortFunc(paths, func(first, second string) int { return modifiedAt[second].Compare(modifiedAt[first]) })
	return paths
}

// isUserConversation reports whether the transcript at path has a reply, and is not a teammate's.
func isUserConversation(path string) bool {
	introduction := regexp.MustCompile(`You are [\w.-]+, of team [\w.-]+\.`)
	var hasReply, isTeammate bool
	readLines(path, 0, func(line []byte) {
		hasReply = hasReply || bytes.Contains(line, []byte(`"type":"assistant"`))
		isPrompt := bytes.Contains(line, []byte(`"type":"user"`)) && !bytes.Contains(line, []byte(`"tool_result"`))
		isTeammate = isTeammate || isPrompt && introduction.Match(line)
	})
	return hasReply && !isTeammate
}
