package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"teams/internal/logging"
	"teams/team"
	"teams/team/store"
)

const (
	// changeDebounce coalesces a burst of changes into one callback.
	changeDebounce = 10 * time.Millisecond
	// closeGracePeriod is how long a team with no live process may take to be closed. `teams down`
	// records the last events after the supervisors have exited.
	closeGracePeriod = time.Second
)

// printEvents writes the unread events of reader that pass filter. A nil filter passes all.
func (a *app) printEvents(reader *store.JournalReader, output io.Writer, filter func(team.Event) bool) error {
	buffer := bufio.NewWriterSize(output, 64<<10)
	for event, err := range reader.Events() {
		switch {
		case err != nil:
		case filter != nil && !filter(event):
		case a.jsonOutput:
			err = writeJSON(buffer, event)
		default:
			_, err = fmt.Fprintln(buffer, event.At.Local().Format(time.TimeOnly), event)
		}
		if err != nil {
			return err
		}
	}
	return buffer.Flush()
}

// streamEvents prints the events of the current run until stop is called: all of them to
// stdout with --json, else the notable ones to stderr. It outlives the cancellation of ctx,
// so that the shutdown after an interrupt is printed.
func (a *app) streamEvents(ctx context.Context, teamStore *store.Store, roster *team.Roster) (stop func()) {
	reader := teamStore.Journal().NewReader()
	if isResumed := roster.Run.StartedAt.After(roster.CreatedAt); isResumed {
		reader = teamStore.Journal().NewTailReader(0)
	}
	output := os.Stderr
	filter := isNotableEvent
	if a.jsonOutput {
		output = os.Stdout
		filter = nil
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var streaming sync.WaitGroup
	streaming.Go(func() {
		err := watchUntilClosed(ctx, teamStore, func() error { return a.printEvents(reader, output, filter) })
		logging.WarnOnError(err, "stream events")
	})
	return func() {
		cancel()
		streaming.Wait()
	}
}

func isNotableEvent(event team.Event) bool {
	switch event.Kind {
	case team.MessageDelivered, team.TeamEnding:
		return false
	case team.StateChanged:
		return event.Text != ""
	default:
		// A system message to the user duplicates a warning or the outcome.
		return event.Message == nil || event.By != team.System || event.Member != team.User
	}
}

// watchUntilClosed calls onChange immediately, after each change to the team, and a last
// time once the team is closed or ctx is done.
func watchUntilClosed(ctx context.Context, teamStore *store.Store, onChange func() error) error {
	subscription, err := teamStore.Subscribe(store.TopicAll)
	if err != nil {
		return err
	}
	defer subscription.Close()
	for {
		isLastCall := ctx.Err() != nil || !teamStore.IsOpen()
		if err := onChange(); err != nil || isLastCall {
			return err
		}
		select {
		case <-subscription.C:
			sleepUnlessDone(ctx, changeDebounce)
		case <-ctx.Done():
		}
	}
}

// watchWhileLive is watchUntilClosed, but also returns if every process of the team
// is killed, in which case nothing closes the team.
func watchWhileLive(ctx context.Context, teamStore *store.Store, onChange func() error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		if err := teamStore.Leases().WaitUntilNotLive(ctx); err != nil {
			if ctx.Err() == nil {
				logging.WarnOnError(err, "wait for the team's processes to exit")
			}
			return
		}
		sleepUnlessDone(ctx, closeGracePeriod)
		cancel()
	}()
	return watchUntilClosed(ctx, teamStore, onChange)
}

func sleepUnlessDone(ctx context.Context, duration time.Duration) {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
}
