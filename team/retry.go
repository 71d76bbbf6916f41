package team

import (
	"cmp"
	"time"
)

const (
	// DefaultRetryTimeout bounds an outage in a run that exits when it is done.
	DefaultRetryTimeout = 30 * time.Minute

	// The delay between probes doubles from baseRetryDelay. It is at most shortOutageMaxDelay for
	// the first shortOutageProbeCount probes, which take over a minute, and then doubles to maxRetryDelay.
	baseRetryDelay        = time.Second
	shortOutageMaxDelay   = 4 * time.Second
	shortOutageProbeCount = 22
	maxRetryDelay         = time.Minute
	// resetMargin allows for a reset time that is rounded down to a second.
	resetMargin = time.Second
	// maxFollowerWait bounds the wait for another member's probe, whose failure may be specific to its session.
	maxFollowerWait = 5 * time.Minute
)

// AddFailedTurn returns o after a turn that failed at now. resetAt is the time that the API named, or zero.
func (o Outage) AddFailedTurn(class FailureClass, cause string, resetAt, now time.Time) Outage {
	if o.FailureCount == 0 || o.Class != class { // later causes differ only in details, such as a request ID
		o.Cause = cause
	}
	o.Class = class
	o.Since = cmp.Or(o.Since, now)
	o.FailedAt = now
	o.FailureCount++
	o.HasResetTime = resetAt.After(now)
	if o.HasResetTime {
		o.RetryAt = resetAt.Add(resetMargin)
	} else {
		o.RetryAt = now.Add(computeRetryDelay(o.FailureCount, now))
	}
	return o
}

// computeRetryDelay subtracts up to a quarter as jitter, for which the microseconds of now are random enough.
func computeRetryDelay(failureCount int, now time.Time) time.Duration {
	const maxShift = 10
	delay := min(baseRetryDelay<<min(failureCount-1, maxShift), shortOutageMaxDelay)
	if failureCount > shortOutageProbeCount {
		delay = min(shortOutageMaxDelay<<min(failureCount-shortOutageProbeCount, maxShift), maxRetryDelay)
	}
	return delay - delay/4*time.Duration(now.UnixMicro()%1000)/1000
}

// FindProber returns the member that probes the endpoint of status: the one whose outage
// began first. It returns nil if that is the member of status itself.
func FindProber(status Status, peers []ObservedStatus) *ObservedStatus {
	var prober *ObservedStatus
	earliest := status
	for index, peer := range peers {
		canProbe := peer.SupervisorRunning && peer.State == Retrying && peer.Endpoint == status.Endpoint && !peer.Outage.HasResetTime
		if canProbe && peer.SupervisorPID != status.SupervisorPID && hasEarlierOutage(peer.Status, earliest) {
			prober = &peers[index]
			earliest = peer.Status
		}
	}
	return prober
}

func hasEarlierOutage(first, second Status) bool {
	// Round(0) removes the monotonic reading, which only the caller's own status has.
	order := first.Outage.Since.Round(0).Compare(second.Outage.Since.Round(0))
	return cmp.Or(order, cmp.Compare(first.SupervisorPID, second.SupervisorPID)) < 0
}

// ScheduleRetry returns when the member of status retries its failed turn, unless peers change before then.
func ScheduleRetry(status Status, peers []ObservedStatus) time.Time {
	outage := status.Outage
	if outage.HasResetTime {
		return outage.RetryAt
	}
	for _, peer := range peers {
		if peer.Endpoint == status.Endpoint && peer.SupervisorPID != status.SupervisorPID && peer.RespondedAt.After(outage.FailedAt) {
			if peer.RecoveredAt.After(outage.FailedAt) {
				return outage.FailedAt
			}
			return outage.RetryAt // the failure may be specific to this member, so its backoff applies
		}
	}
	if FindProber(status, peers) != nil {
		return outage.FailedAt.Add(maxFollowerWait)
	}
	return outage.RetryAt
}
