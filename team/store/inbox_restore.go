package store

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"teams/team"
)

// archiveDir has the undelivered messages of a closed team.
const archiveDir = "kept"

// load parses the inbox, and restores it if it is corrupt or missing. The caller holds its lock.
func (i Inbox) load(ctx context.Context) (content inboxContent, err error) {
	readErr := readWithRetry(ctx, i.getPath(), func() error {
		content, err = readInboxFile(i.getPath())
		return err
	})
	if !isCorruption(readErr) && !errors.Is(readErr, fs.ErrNotExist) {
		return content, readErr
	}
	if _, err := i.store.ReadOpenRoster(); err != nil {
		return inboxContent{}, err
	}
	if isCorruption(readErr) {
		warning, err := quarantineFile(i.getPath(), readErr)
		if err != nil {
			return inboxContent{}, err
		}
		if i.owner == team.User {
			i.store.Journal().appendWarning(warning) // ReportWarning needs the lock that the caller holds
		} else {
			i.store.ReportWarning(ctx, warning)
		}
	}
	return i.restore(content)
}

// restore rewrites the inbox from salvaged, the valid start of a corrupt file, and
// the journal. The journal is not synced, so after a power failure during an
// append, salvaged can have messages that the journal lacks.
func (i Inbox) restore(salvaged inboxContent) (inboxContent, error) {
	journalled, err := i.listUnackedInJournal()
	if err != nil {
		return inboxContent{}, err
	}
	var content inboxContent
	restoredIDs := map[string]bool{}
	for _, message := range slices.Concat(salvaged.messages, journalled) {
		if !restoredIDs[message.ID] && message.Text != "" {
			restoredIDs[message.ID] = true
			content.add(encodeJSON(message), message)
		}
	}
	if err := os.MkdirAll(i.store.InboxDir(), 0o700); err != nil {
		return inboxContent{}, err
	}
	return content, i.write(i.getPath(), content)
}

func (i Inbox) listUnackedInJournal() ([]team.Message, error) {
	bySequence := map[int]team.Message{}
	sequenceByID := map[string]int{}
	sequence := 0
	for event, err := range i.store.Journal().NewReader().filterEvents(`"kind":"message.`) {
		if err != nil {
			return nil, err
		}
		if event.Member != i.owner {
			continue
		}
		if event.Message != nil {
			sequence++
			bySequence[sequence] = *event.Message
			sequenceByID[event.Message.ID] = sequence
		}
		for _, id := range event.IDs {
			delete(bySequence, sequenceByID[id])
			delete(sequenceByID, id)
		}
	}
	var messages []team.Message
	for _, sequence := range slices.Sorted(maps.Keys(bySequence)) {
		messages = append(messages, bySequence[sequence])
	}
	return messages, nil
}

// archiveInboxes moves non-empty inboxes, and quarantined files, to archiveDir,
// and deletes the team's directory under Claude Code's.
func (s *Store) archiveInboxes(ctx context.Context) error {
	for _, name := range listDirectory(s.InboxDir()) {
		if strings.HasPrefix(name, ".") {
			continue
		}
		// Under the lock, a concurrent send has either finished or will find the team closed.
		owner, _ := ParseInboxPath(name)
		if err := s.Inbox(owner).withLock(ctx, func() error { return s.archiveInboxFile(name) }); err != nil {
			return err
		}
	}
	return os.RemoveAll(s.getClaudeTeamDir())
}

func (s *Store) archiveInboxFile(name string) error {
	path := filepath.Join(s.InboxDir(), name)
	data, err := readFile(path)
	if isCorruption(err) {
		return nil // not a regular file, so it has no messages
	}
	if err != nil {
		return err
	}
	if string(data) != emptyInbox {
		if err := os.MkdirAll(s.getPath(archiveDir), 0o700); err != nil {
			return err
		}
		if err := replaceFiles(durable, fileContent{path: s.getPath(archiveDir, name), data: data}); err != nil {
			return err
		}
	}
	return os.Remove(path)
}

// unarchiveInboxes copies the archived inboxes back, and returns the paths of the archives.
func (s *Store) unarchiveInboxes(roster *team.Roster) (archivePaths []string, err error) {
	var files []fileContent
	for _, owner := range roster.ListParticipants() {
		inbox := s.Inbox(owner)
		data, err := readFile(inbox.getArchivePath())
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		files = append(files, fileContent{path: inbox.getPath(), data: data})
		archivePaths = append(archivePaths, inbox.getArchivePath())
	}
	return archivePaths, errors.Join(replaceFiles(durable, files...), s.CreateInboxes(roster.Members))
}
