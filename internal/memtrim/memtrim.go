// Package memtrim returns the unused memory of an idle process to the operating system.
// An idle process allocates nothing, so the runtime would never collect its garbage.
package memtrim

import (
	"runtime/debug"
	"time"
)

const idleDelay = time.Second

// Trimmer frees memory once Schedule has not been called for a second. The zero value is
// ready to use. It is not safe for concurrent use.
type Trimmer struct{ timer *time.Timer }

// Schedule starts or restarts the delay.
func (t *Trimmer) Schedule() {
	if t.timer == nil {
		t.timer = time.AfterFunc(idleDelay, debug.FreeOSMemory)
		return
	}
	t.timer.Reset(idleDelay)
}

// Stop cancels a scheduled trim.
func (t *Trimmer) Stop() {
	if t.timer != nil {
		t.timer.Stop()
	}
}
