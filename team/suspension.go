package team

import "time"

// DefaultSuspendAfter is how long a teammate is idle before it is suspended, if the run sets no duration.
const DefaultSuspendAfter = 10 * time.Minute

// GetSuspendAfter returns how long a teammate is idle before it is suspended, or 0 if it never is.
func (r *Run) GetSuspendAfter() time.Duration {
	if r.SuspendAfterMillis == 0 {
		return DefaultSuspendAfter
	}
	return time.Duration(max(r.SuspendAfterMillis, 0)) * time.Millisecond
}

// IsIdle reports whether a member in state s has nothing to do, and accepts a message or a task.
func (s State) IsIdle() bool { return s == Idle || s == Suspended }
