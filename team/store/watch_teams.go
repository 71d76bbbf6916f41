package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/fsnotify/fsnotify"

	"teams/internal/logging"
)

// OpenTeamsWatcher follows the changes of every open team, and of the set of those teams.
type OpenTeamsWatcher struct {
	markers  *fsnotify.Watcher
	changes  chan struct{}
	followed sync.Map // the names of the teams that have a subscription
}

// WatchOpenTeams returns an OpenTeamsWatcher, which the caller must close.
func WatchOpenTeams() (*OpenTeamsWatcher, error) {
	base, err := newFromEnv("")
	if err != nil {
		return nil, err
	}
	directory := filepath.Join(base.stateDir, openMarkerDir)
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return nil, err
	}
	markers, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	if err := markers.Add(directory); err != nil {
		return nil, errors.Join(err, markers.Close())
	}
	return &OpenTeamsWatcher{markers: markers, changes: make(chan struct{}, 1)}, nil
}

// Close stops watching for new teams.
func (w *OpenTeamsWatcher) Close() {
	logging.WarnOnError(w.markers.Close(), "close watcher of open teams")
}

// List is ListOpen, and follows each live team until it ends or ctx is done.
func (w *OpenTeamsWatcher) List(ctx context.Context) ([]*Store, error) {
	stores, err := ListOpen()
	for _, store := range stores {
		if _, isFollowed := w.followed.Load(store.Name); isFollowed || !store.IsLive(ctx) {
			continue
		}
		subscription, err := store.Subscribe(TopicAll)
		logging.WarnOnError(err, "subscribe to team", "team", store.Name)
		if err == nil {
			w.followed.Store(store.Name, true)
			go w.followTeam(ctx, store, subscription)
		}
	}
	return stores, err
}

func (w *OpenTeamsWatcher) followTeam(ctx context.Context, store *Store, subscription *Subscription) {
	defer w.signalChange()
	defer w.followed.Delete(store.Name)
	defer subscription.Close()
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		logging.DebugOnError(store.Leases().WaitUntilNotLive(ctx), "wait for the team's processes to exit")
	}()
	for {
		select {
		case <-subscription.C:
			w.signalChange()
		case <-ctx.Done():
			return
		}
	}
}

func (w *OpenTeamsWatcher) signalChange() {
	select {
	case w.changes <- struct{}{}:
	default:
	}
}

// Wait returns after a change since the last call, or when ctx is done.
func (w *OpenTeamsWatcher) Wait(ctx context.Context) {
	select {
	case <-w.changes:
	case <-w.markers.Events:
	case err := <-w.markers.Errors:
		logging.WarnOnError(err, "watch open teams")
	case <-ctx.Done():
	}
}
