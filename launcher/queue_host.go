package launcher

import (
	"context"
	"fmt"
	"sync"
	"time"

	"teams/internal/identity"
	"teams/internal/service"
	"teams/launcher/supervisor/runner"
)

// queueHost runs the merge queue in the controller's process. A supervisor ends all its
// descendants when its member exits, so it suspends the queue first: a check that was
// killed would count as a failure.
type queueHost struct {
	service *service.Service

	mutex sync.Mutex
	stop  func() // ends the current execution of the queue and waits for it; nil before the first
}

// run runs the merge queue until ctx is cancelled.
func (h *queueHost) run(ctx context.Context) {
	for ctx.Err() == nil {
		executionCtx, cancel := context.WithCancel(ctx)
		stopped := make(chan struct{})
		h.mutex.Lock()
		h.stop = func() {
			cancel()
			<-stopped
		}
		h.mutex.Unlock()
		err := h.service.RunMergeQueue(executionCtx, identity.System())
		cancel()
		close(stopped)
		if err != nil {
			h.service.ReportWarning(ctx, identity.System(), fmt.Sprintf("the merge queue stopped: %v", err))
			return
		}
	}
}

// protectChecks returns config with a TerminateProcesses that suspends the queue, which then repeats the interrupted gates.
func (h *queueHost) protectChecks(config runner.Config) runner.Config {
	terminateProcesses := config.TerminateProcesses
	config.TerminateProcesses = func(gracePeriod time.Duration) {
		h.mutex.Lock()
		defer h.mutex.Unlock()
		if h.stop != nil {
			h.stop()
		}
		terminateProcesses(gracePeriod)
	}
	return config
}
