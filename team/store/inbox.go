package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"uuid"

	"teams/internal/errkind"
	"teams/internal/pathutil"
	"teams/team"
)

// Inbox is the file of undelivered messages for one member or the user.
type Inbox struct {
	store *Store
	owner string
}

// Inbox returns the inbox of owner.
func (s *Store) Inbox(owner string) Inbox { return Inbox{store: s, owner: owner} }

// ParseInboxPath returns the owner of the file at path in InboxDir.
func ParseInboxPath(path string) (owner string, ok bool) {
	return strings.CutSuffix(filepath.Base(path), ".json")
}

func (i Inbox) getPath() string        { return filepath.Join(i.store.InboxDir(), i.owner+".json") }
func (i Inbox) getArchivePath() string { return i.store.getPath(archiveDir, i.owner+".json") }

func (i Inbox) withLock(ctx context.Context, work func() error) error {
	return i.store.withLock(ctx, "inbox@"+i.owner, work)
}

// CreateInboxes creates the missing inboxes of the user and of members.
func (s *Store) CreateInboxes(members []team.Member) error {
	if err := os.MkdirAll(s.InboxDir(), 0o700); err != nil {
		return err
	}
	for _, owner := range (&team.Roster{Members: members}).ListParticipants() {
		path := s.Inbox(owner).getPath()
		if pathutil.Exists(path) {
			continue
		}
		if err := replaceFiles(volatile, fileContent{path: path, data: []byte(emptyInbox)}); err != nil {
			return err
		}
	}
	return nil
}

// AppendToInboxes stores message durably in the inbox of each of owners,
// concurrently. It returns the message's ID, or an error, for each.
func (s *Store) AppendToInboxes(ctx context.Context, owners []string, message team.Message) (ids []string, errs []error) {
	ids = make([]string, len(owners))
	errs = make([]error, len(owners))
	runParallel(len(owners), maxParallelWrites, func(index int) {
		ids[index], errs[index] = s.Inbox(owners[index]).append(ctx, message, team.MaxInboxMessages)
	})
	return ids, errs
}

// AppendNotice stores notice as a message from team.System. It succeeds in an inbox that is full for other senders.
func (i Inbox) AppendNotice(ctx context.Context, notice team.Message) error {
	notice.From = team.System
	notice.Text = team.Truncate(strings.TrimSpace(notice.Text), team.MaxTextBytes)
	_, err := i.append(ctx, notice, 2*team.MaxInboxMessages)
	return err
}

func (i Inbox) append(ctx context.Context, message team.Message, maxUnread int) (id string, err error) {
	message.ID = uuid.NewV4().String()
	return message.ID, i.withLock(ctx, func() error {
		var content inboxContent
		summary, inPlace := i.readSummary()
		if !inPlace {
			content, err = i.load(ctx)
			if err != nil {
				return err
			}
			summary.Counts = content.count()
		}
		if summary.Counts.Unread >= maxUnread {
			return errkind.Usage.Errorf("its inbox is full, with %d undelivered messages", summary.Counts.Unread)
		}
		message.Timestamp = time.Now().UTC().Format("2006-01-02T15:04:05.000Z")
		i.store.PublishChange(InboxTopic(i.owner))
		if inPlace {
			err = i.appendInPlace(summary, message)
		} else {
			content.add(encodeJSON(message), message)
			err = i.write(i.getPath(), content)
		}
		if err != nil {
			return err
		}
		i.store.Journal().Append(team.Event{Kind: team.MessageSent, By: message.From, Member: i.owner, Message: &message})
		return nil
	})
}

func (i Inbox) write(path string, content inboxContent) error {
	data := joinInbox(content.entries)
	if err := replaceFiles(durable, fileContent{path: path, data: data}); err != nil {
		return err
	}
	if path == i.getPath() && len(data) >= largeInboxBytes {
		i.writeSummary(content.count())
	}
	return nil
}

// loadForOwner is load, but the user can also read the archived inbox of a closed team.
func (i Inbox) loadForOwner(ctx context.Context) (content inboxContent, path string, err error) {
	if i.owner == team.User && !pathutil.Exists(i.getPath()) && !i.store.IsOpen() && pathutil.Exists(i.getArchivePath()) {
		content, err = readInboxFile(i.getArchivePath())
		return content, i.getArchivePath(), err
	}
	content, err = i.load(ctx)
	return content, i.getPath(), err
}

// ListPending returns the unread messages, oldest first.
func (i Inbox) ListPending(ctx context.Context) (messages []team.Message, err error) {
	err = i.withLock(ctx, func() error {
		content, _, err := i.loadForOwner(ctx)
		messages = slices.DeleteFunc(content.messages, func(message team.Message) bool { return message.Read })
		return err
	})
	return messages, err
}

// Ack removes messages, which their recipient has received, and every entry that is marked as read.
func (i Inbox) Ack(ctx context.Context, messages []team.Message) error {
	if len(messages) == 0 {
		return nil
	}
	ids := make([]string, len(messages))
	ackCounts := make(map[string]int, len(messages)) // identical entries of another program share an ID
	for index, message := range messages {
		ids[index] = message.ID
		ackCounts[message.ID]++
	}
	defer i.store.PublishChange(TopicStatus)
	return i.withLock(ctx, func() error {
		content, path, err := i.loadForOwner(ctx)
		if err != nil {
			return err
		}
		var remaining inboxContent
		for index, message := range content.messages {
			switch {
			case message.Read:
			case ackCounts[message.ID] > 0:
				ackCounts[message.ID]--
			default:
				remaining.add(content.entries[index], message)
			}
		}
		if err := i.write(path, remaining); err != nil {
			return err
		}
		i.store.Journal().Append(team.Event{Kind: team.MessageDelivered, By: i.owner, Member: i.owner, IDs: ids})
		return nil
	})
}

// Count counts the unread messages, in the archive if the team is closed. It
// takes the lock only for a large inbox with no valid summary, or a corrupt one.
func (i Inbox) Count(ctx context.Context) (counts team.InboxCounts, err error) {
	info, err := os.Stat(i.getPath())
	switch {
	case err != nil:
		content, err := readInboxFile(i.getArchivePath())
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		return content.count(), err
	case info.Size() == int64(len(emptyInbox)):
		return counts, nil
	case info.Size() < largeInboxBytes:
		if content, err := readInboxFile(i.getPath()); err == nil {
			return content.count(), nil
		}
	}
	if summary, ok := i.readSummary(); ok {
		return summary.Counts, nil
	}
	err = i.withLock(ctx, func() error {
		if summary, ok := i.readSummary(); ok { // a sender was appending
			counts = summary.Counts
			return nil
		}
		content, err := i.load(ctx)
		counts = content.count()
		return err
	})
	return counts, err
}
