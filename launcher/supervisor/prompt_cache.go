package supervisor

import (
	"context"
	"fmt"
	"hash/fnv"
	"sync"
	"time"

	"teams/internal/logging"
	"teams/team"
)

const (
	// cacheWriteDuration is how long after a request its response is assumed to have begun, which makes its cache entry readable.
	cacheWriteDuration = 3 * time.Second
	// maxCacheAge is how long after a response its prefix is assumed to be cached. The shortest lifetime is five minutes.
	maxCacheAge = 4 * time.Minute
)

// cacheWrite is a request of the member that other members wait for.
type cacheWrite struct {
	mutex       sync.Mutex
	markWritten func()
}

func (w *cacheWrite) start(markWritten func()) {
	markOnce := sync.OnceFunc(markWritten)
	time.AfterFunc(cacheWriteDuration, markOnce)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.markWritten = markOnce
}

func (w *cacheWrite) finish() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.markWritten != nil {
		w.markWritten()
		w.markWritten = nil
	}
}

// buildPrefixKey returns a key that is equal for members whose requests start with the same tools.
func buildPrefixKey(member team.Member) string {
	hash := fnv.New64a()
	hash.Write(fmt.Append(nil, member.GetEndpoint(), member.Role.Tools, member.Role.DisallowedTools))
	return fmt.Sprintf("%x", hash.Sum64())
}

// WaitForPromptCache implements runner.MemberSession. Members that send a prefix at the same time
// would each pay to write it, so one goes first. A failure costs only that write, and is not returned.
func (d *dispatcher) WaitForPromptCache(ctx context.Context) error {
	isRecent := func(usage team.ContextUsage) bool { return time.Since(usage.RespondedAt) < maxCacheAge }
	if isRecent(d.machine.getState().Record.Context) || d.member.Agent == team.ACP || d.member.Agent == team.Gemini {
		return nil
	}
	roster, err := d.store.ReadRoster()
	if err != nil {
		logging.WarnOnError(err, "read roster")
		return nil
	}
	key := buildPrefixKey(d.member)
	for _, member := range roster.Members {
		if buildPrefixKey(member) == key && isRecent(d.store.ReadStatus(member.Name).Context) {
			return nil
		}
	}
	waitCtx, cancel := context.WithTimeout(ctx, 2*cacheWriteDuration)
	defer cancel()
	markWritten, err := d.service.AcquireCacheWrite(waitCtx, d.caller, key, maxCacheAge)
	logging.DebugOnError(err, "wait for the prompt cache")
	if markWritten != nil {
		d.cacheWrite.start(markWritten)
	}
	return ctx.Err()
}
