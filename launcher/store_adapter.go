package launcher

import (
	"context"

	"github.com/fsnotify/fsnotify"

	"teams/internal/logging"
	"teams/team"
	"teams/team/store"
)

// storeAdapter implements supervisor.Store and controller.Store. Those interfaces use
// channels and functions in place of the store's concrete types, so that tests can fake them.
type storeAdapter struct{ *store.Store }

func (s storeAdapter) ReadStatus(member string) team.Status { return s.Statuses().Read(member) }

func (s storeAdapter) WriteStatus(member string, previous, next team.Status) error {
	return s.Statuses().Write(member, previous, next)
}

func (s storeAdapter) ObserveStatuses(roster *team.Roster) []team.ObservedStatus {
	return s.Statuses().ObserveAll(roster)
}

func (s storeAdapter) AcquireControllerLease(ctx context.Context) (release func(), err error) {
	lease, err := s.Leases().AcquireController(ctx)
	if err != nil {
		return nil, err
	}
	return lease.Release, nil
}

func (s storeAdapter) IsSupervisorRunning(member string) bool {
	return s.Leases().IsSupervisorRunning(member)
}

func (s storeAdapter) WaitForSupervisorExit(ctx context.Context, member string) error {
	return s.Leases().WaitForSupervisorExit(ctx, member)
}

func (s storeAdapter) Watch(topics ...store.Topic) (changes <-chan struct{}, stop func(), err error) {
	subscription, err := s.Subscribe(topics...)
	if err != nil {
		return nil, nil, err
	}
	return subscription.C, subscription.Close, nil
}

// WatchInboxFiles also publishes each change, because another program that writes an inbox
// does not. Our own writes need no file watch, so a failure to create one is only logged.
func (s storeAdapter) WatchInboxFiles(ctx context.Context, onChange func()) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		logging.WarnOnError(err, "create inbox watcher")
		return
	}
	defer watcher.Close()
	logging.WarnOnError(watcher.Add(s.InboxDir()), "watch inbox directory")
	for {
		select {
		case event := <-watcher.Events:
			if member, ok := store.ParseInboxPath(event.Name); ok && event.Has(fsnotify.Create|fsnotify.Write) {
				s.PublishChange(store.InboxTopic(member))
				onChange()
			}
		case err, isOpen := <-watcher.Errors:
			if !isOpen {
				return
			}
			logging.WarnOnError(err, "watch inbox directory")
			s.PublishChange(store.TopicRoster) // events were lost, and this topic wakes every dispatcher
		case <-ctx.Done():
			return
		}
	}
}
