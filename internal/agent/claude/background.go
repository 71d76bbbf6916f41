package claude

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"

	"teams/internal/agent"
)

// jobWakeTimeout is how long Claude Code has to start a turn by itself after a background job has ended.
const jobWakeTimeout = 10 * time.Second

// backgroundTask is an element of a Stop event's background_tasks.
type backgroundTask struct {
	ID          string `json:"id"`
	Type        string `json:"type"`
	Description string `json:"description"`
	Command     string `json:"command"`
}

// backgroundState tracks the jobs that outlast a turn.
type backgroundState struct {
	jobs []agent.BackgroundJob
	// commandStarts has the start time of each command since the last Stop event, which gives no times.
	commandStarts map[string]time.Time
	// hasScheduledPrompts is set if the last Stop event listed a timer that will start a turn.
	hasScheduledPrompts bool
}

// recordCommandStart ignores an empty command.
func (b *backgroundState) recordCommandStart(command string) {
	if command == "" {
		return
	}
	if b.commandStarts == nil {
		b.commandStarts = map[string]time.Time{}
	}
	b.commandStarts[command] = time.Now()
}

// findStartTime returns when the command of task started, or now if that is unknown.
func (b *backgroundState) findStartTime(task backgroundTask) time.Time {
	if index := slices.IndexFunc(b.jobs, func(job agent.BackgroundJob) bool { return job.ID == task.ID }); index >= 0 {
		return b.jobs[index].StartedAt
	}
	return cmp.Or(b.commandStarts[task.Command], time.Now())
}

func (b *backgroundState) hasSubagent() bool {
	return slices.ContainsFunc(b.jobs, func(job agent.BackgroundJob) bool { return job.Command == "" })
}

// replaceBackgroundJobs reports the jobs in encodedTasks, the background_tasks of a Stop event.
func (s *session) replaceBackgroundJobs(encodedTasks string) {
	var tasks []backgroundTask
	if strings.HasPrefix(encodedTasks, "[") {
		decodeEvent("background tasks", []byte(encodedTasks), &tasks)
	}
	var jobs []agent.BackgroundJob
	for _, task := range tasks {
		job := agent.BackgroundJob{
			ID: task.ID, Tool: task.Type, Command: task.Command, Description: task.Description, StartedAt: s.background.findStartTime(task),
		}
		switch task.Type {
		case "subagent":
			job.Tool = "Agent"
		case "shell":
			job.Tool = "Bash"
		case "monitor": // it may never end, like a command
			job.Tool = "Monitor"
			job.Command = cmp.Or(task.Command, task.Description)
		}
		jobs = append(jobs, job)
	}
	s.background = backgroundState{jobs: jobs}
	s.supervisor.SetBackgroundJobs(jobs)
}

// detectJobEnd removes the job whose final notification is in line. Between turns that is
// delayed, because Claude Code normally starts a turn, and the member must not appear idle before it.
func (s *session) detectJobEnd(line []byte) {
	for _, job := range s.background.jobs {
		if !bytes.Contains(line, []byte("<task-id>"+job.ID+"</task-id>")) || !bytes.Contains(line, []byte("<status>")) {
			continue
		}
		if s.isInTurn() {
			s.removeBackgroundJob(job.ID)
		} else {
			s.updateAfter(jobWakeTimeout, func() { s.removeBackgroundJob(job.ID) })
		}
	}
}

func (s *session) removeBackgroundJob(jobID string) {
	remaining := slices.DeleteFunc(slices.Clone(s.background.jobs), func(job agent.BackgroundJob) bool { return job.ID == jobID })
	if len(remaining) < len(s.background.jobs) {
		s.background.jobs = remaining
		s.supervisor.SetBackgroundJobs(remaining)
	}
}
