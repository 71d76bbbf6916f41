package claude

import (
	"slices"
	"time"
)

// transport is a mechanism that delivers text to a running Claude Code process.
type transport string

const (
	// transportSocket is the message socket. The model is told that the text is from a
	// peer and is not consent. The socket can be absent, or configured to reject messages.
	transportSocket transport = "socket"
	// transportRewake is an asyncRewake hook that exits with the text on stderr.
	transportRewake transport = "wake"
	// transportStdin is a headless agent's input. It has no limits, but the model
	// attributes the text to the user, so for any other text it is the last fallback.
	transportStdin transport = "stdin"
)

// The limits of Claude Code 2.1.358. Beyond them it drops a socket message and defers a rewake.
const (
	socketBurstSize       = 30
	socketRefillInterval  = 2 * time.Second // per message, after a burst
	maxConsecutiveRewakes = 8               // with no tool call or other prompt between them
	maxRewakeBytes        = 96_000          // Claude Code truncates at 100,000 characters

	// socketReserve is the part of a burst that is reserved for resetting the rewake count.
	socketReserve = socketBurstSize - 6
)

// transportLimiter keeps deliveries within Claude Code's limits. The socket's limit is a token bucket.
type transportLimiter struct {
	socketUnavailable bool        // the socket is absent or rejects messages
	socketVerified    bool        // the last socket message was received
	bucketFullAt      time.Time   // when a full burst is allowed again
	rewakeTimes       []time.Time // the current run of consecutive rewakes
}

// countSocketTokens returns how many socket messages may be sent at now, less a margin of one.
func (l *transportLimiter) countSocketTokens(now time.Time) int {
	if l.socketUnavailable {
		return 0
	}
	usedTokens := int((max(l.bucketFullAt.Sub(now), 0) + socketRefillInterval - 1) / socketRefillInterval)
	return socketBurstSize - 1 - usedTokens
}

// selectTransport returns the preferred transport, or "" if none is available at now.
// failedTransport is the one that last failed to deliver this text.
func (l *transportLimiter) selectTransport(now time.Time, byteCount int, failedTransport transport) transport {
	tokens := l.countSocketTokens(now)
	preferRewake := tokens <= 0 || failedTransport == transportSocket || tokens < socketReserve && byteCount <= maxRewakeBytes
	switch {
	case preferRewake && len(l.rewakeTimes) < maxConsecutiveRewakes:
		return transportRewake
	case tokens > 0:
		return transportSocket
	}
	return ""
}

func (l *transportLimiter) recordUse(used transport, now time.Time) {
	switch used {
	case transportSocket:
		if l.bucketFullAt.Before(now) {
			l.bucketFullAt = now
		}
		l.bucketFullAt = l.bucketFullAt.Add(socketRefillInterval)
	case transportRewake:
		l.rewakeTimes = append(l.rewakeTimes, now)
	case transportStdin: // unlimited
	}
}

func (l *transportLimiter) recordFailure(failed transport, now time.Time) {
	switch failed {
	case transportSocket:
		l.socketUnavailable = !l.socketVerified
		l.socketVerified = false
	case transportRewake:
		l.rewakeTimes = slices.Repeat([]time.Time{now}, maxConsecutiveRewakes)
	case transportStdin: // always retried
	}
}

func (l *transportLimiter) recordSocketSuccess() {
	l.socketUnavailable = false
	l.socketVerified = true
}

// resetRewakes stops counting the rewakes that precede cutoff.
func (l *transportLimiter) resetRewakes(cutoff time.Time) {
	l.rewakeTimes = slices.DeleteFunc(l.rewakeTimes, cutoff.After)
}
