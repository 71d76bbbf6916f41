package runner

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"teams/internal/agent"
	"teams/team"
)

// A command is checked for a listening socket after minListenerDelay, and then at doubling
// intervals up to maxListenerDelay, because a server takes time to start.
const (
	minListenerDelay = 500 * time.Millisecond
	maxListenerDelay = time.Minute
)

// BackgroundWork represents the jobs that an agent may be waiting for. The zero value means none.
type BackgroundWork struct {
	// Job is the latest subagent or, if there is none, the latest command that is not a server.
	Job        team.Activity `json:"job,omitzero"`
	IsSubagent bool          `json:"isSubagent,omitzero"`
	// EndedJob is the latest job that this change removed.
	EndedJob team.Activity `json:"endedJob,omitzero"`
}

// backgroundJobs is an attempt's set of background jobs.
type backgroundJobs struct {
	mutex sync.Mutex // held during a report, so that reports are in order
	jobs  []agent.BackgroundJob
	// isServer has an entry for each of jobs.
	isServer map[string]bool
}

func (b *backgroundJobs) hasAwaitedJob() bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return !b.summarize().Job.IsZero()
}

// summarize requires the mutex.
func (b *backgroundJobs) summarize() (work BackgroundWork) {
	for _, job := range b.jobs {
		isSubagent := job.Command == ""
		if !b.isServer[job.ID] && (isSubagent || !work.IsSubagent) {
			work = BackgroundWork{Job: convertJob(job), IsSubagent: isSubagent}
		}
	}
	return work
}

func convertJob(job agent.BackgroundJob) team.Activity {
	activity := team.NewActivity(job.Tool, cmp.Or(job.Command, job.Description), job.StartedAt)
	activity.Background = true
	return activity
}

// SetBackgroundJobs implements agent.Supervisor.
func (a *attempt) SetBackgroundJobs(jobs []agent.BackgroundJob) {
	background := &a.background
	background.mutex.Lock()
	defer background.mutex.Unlock()
	if len(jobs) == 0 && len(background.jobs) == 0 {
		return
	}
	isServer := make(map[string]bool, len(jobs))
	for _, job := range jobs {
		wasServer, isKnown := background.isServer[job.ID]
		isServer[job.ID] = wasServer || !isKnown && isServerCommand(job.Command, job.Description)
		if !isKnown && !isServer[job.ID] && job.Command != "" && !isFiniteCommand(job.Command) {
			go a.watchForListener(job)
		}
	}
	var endedJob team.Activity
	for _, job := range background.jobs {
		if _, isRunning := isServer[job.ID]; !isRunning && !background.isServer[job.ID] {
			endedJob = convertJob(job)
		}
	}
	background.isServer = isServer
	background.jobs = slices.SortedFunc(slices.Values(jobs), func(left, right agent.BackgroundJob) int {
		return left.StartedAt.Compare(right.StartedAt)
	})
	work := background.summarize()
	work.EndedJob = endedJob
	a.reportActivity(AgentEvent{Kind: BackgroundChanged, Background: work})
}

// watchForListener marks job as a server once one of its processes listens on a TCP port.
func (a *attempt) watchForListener(job agent.BackgroundJob) {
	for delay := minListenerDelay; delay < 2*maxListenerDelay && sleep(a.ctx, min(delay, maxListenerDelay)); delay *= 2 {
		if a.reclassifyJob(job.ID, a.isCommandListening(job.Command)) {
			return
		}
	}
}

// reclassifyJob reports whether the job needs no further check.
func (a *attempt) reclassifyJob(jobID string, isListening bool) (isFinal bool) {
	a.background.mutex.Lock()
	defer a.background.mutex.Unlock()
	if _, isRunning := a.background.isServer[jobID]; !isRunning {
		return true
	}
	if isListening {
		a.background.isServer[jobID] = true
		a.reportActivity(AgentEvent{Kind: BackgroundChanged, Background: a.background.summarize()})
	}
	return isListening
}
