package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"teams/internal/logging"
)

// Topic is a part of the team's state whose changes a process can wait for.
type Topic string

// The topics. Their values are part of the FIFO names.
const (
	TopicRoster    Topic = "roster"
	TopicStatus    Topic = "status" // of any member
	TopicTasks     Topic = "tasks"
	TopicApprovals Topic = "questions"
	TopicJournal   Topic = "journal"
	TopicAll       Topic = "any"
)

// InboxTopic returns the topic of owner's inbox.
func InboxTopic(owner string) Topic { return Topic("inbox@" + owner) }

// MessageWaitTopic marks a subscription as member's `inbox --wait`. Nothing is published on it.
func MessageWaitTopic(member string) Topic { return Topic("reading@" + member) }

// TaskWaitTopic marks a subscription as member's `task claim --wait`. Nothing is published on it.
func TaskWaitTopic(member string) Topic { return Topic("claiming@" + member) }

const (
	subscriptionsDir = "bells"
	topicSeparator   = "+"
)

// Subscription is a FIFO whose name lists its topics, and to which publishers
// write one byte. Unlike inotify it has no per-user limit, closes at no cost, and
// shows other processes who waits for what.
//
// Changes to inboxes and tasks are published under their lock before the write,
// so a writer that is killed cannot leave a change without a notification.
type Subscription struct {
	// C receives a value after one or more changes.
	C      <-chan struct{}
	path   string
	fifo   *os.File
	closed atomic.Bool
}

// Subscribe returns a Subscription to topics. Call it before reading the state,
// or a change can be missed.
func (s *Store) Subscribe(topics ...Topic) (*Subscription, error) {
	// The FIFO gets its topics only once it has a reader, since publishers delete one that has none.
	temporaryPath := s.getPath(subscriptionsDir, rand.Text()[:10])
	path := temporaryPath
	for _, topic := range topics {
		path += topicSeparator + string(topic)
	}
	if err := unix.Mkfifo(temporaryPath, 0o600); err != nil {
		return nil, fmt.Errorf("cannot create %s: %w", temporaryPath, err)
	}
	fifo, err := os.OpenFile(temporaryPath, os.O_RDWR, 0)
	if err != nil {
		removeFile(temporaryPath)
		return nil, err
	}
	if err := os.Rename(temporaryPath, path); err != nil {
		return nil, errors.Join(err, fifo.Close())
	}
	changes := make(chan struct{}, 1)
	subscription := &Subscription{C: changes, path: path, fifo: fifo}
	go subscription.forward(changes)
	return subscription, nil
}

func (s *Subscription) forward(changes chan<- struct{}) {
	defer s.fifo.Close()
	buffer := make([]byte, 512)
	for {
		_, err := s.fifo.Read(buffer)
		if err != nil || s.closed.Load() {
			logging.WarnOnError(err, "read subscription")
			return
		}
		select {
		case changes <- struct{}{}:
		default:
		}
	}
}

// Close ends the subscription. Further calls do nothing.
func (s *Subscription) Close() {
	if s.closed.Swap(true) {
		return
	}
	removeFile(s.path)
	_, err := s.fifo.Write([]byte{0}) // on macOS, closing a FIFO does not end a read
	logging.DebugOnError(err, "wake subscription reader")
}

// IsClosed reports whether Close has been called.
func (s *Subscription) IsClosed() bool { return s.closed.Load() }

// PublishChange notifies the subscribers of topic and of TopicAll.
func (s *Store) PublishChange(topic Topic) {
	matches := func(subscribed string) bool { return subscribed == string(topic) || subscribed == string(TopicAll) }
	s.visitSubscriptions(matches, func(descriptor int, _ []string) {
		// A full FIFO has a notification pending, and a closed one has no subscriber.
		if _, err := unix.Write(descriptor, []byte{0}); !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EPIPE) {
			logging.WarnOnError(err, "publish change", "topic", topic)
		}
	})
}

// ListWaitTopics returns the MessageWaitTopic and TaskWaitTopic values that have a subscriber.
func (s *Store) ListWaitTopics() map[Topic]bool {
	isWaitTopic := func(topic string) bool {
		return strings.HasPrefix(topic, string(MessageWaitTopic(""))) || strings.HasPrefix(topic, string(TaskWaitTopic("")))
	}
	waitTopics := map[Topic]bool{}
	s.visitSubscriptions(isWaitTopic, func(_ int, topics []string) {
		waitTopics[Topic(topics[slices.IndexFunc(topics, isWaitTopic)])] = true
	})
	return waitTopics
}

// visitSubscriptions opens each FIFO that has a matching topic and a reader, and
// deletes the matching ones that have no reader.
func (s *Store) visitSubscriptions(matches func(topic string) bool, visit func(descriptor int, topics []string)) {
	directory := s.getPath(subscriptionsDir)
	for _, name := range listDirectory(directory) {
		topics := strings.Split(name, topicSeparator)[1:]
		if !slices.ContainsFunc(topics, matches) {
			continue
		}
		path := filepath.Join(directory, name)
		descriptor, err := unix.Open(path, unix.O_WRONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		switch {
		case err == nil:
			visit(descriptor, topics)
			logging.WarnOnError(unix.Close(descriptor), "close subscription")
		case errors.Is(err, unix.ENXIO):
			removeFile(path)
		case !errors.Is(err, fs.ErrNotExist):
			logging.WarnOnError(err, "open subscription", "name", name)
		}
	}
}
