package launcher

import (
	"context"
	"fmt"

	"teams/internal/acceptance"
	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/service"
	"teams/settings"
	"teams/team"
)

// RunSummary is what a run produced, and what it could not do.
type RunSummary struct {
	// Answer is the lead's final message. With an output schema it is JSON text.
	Answer      string                 `json:"answer"`
	FailedTasks []FailedTask           `json:"failedTasks"`
	DeniedCalls []team.ApprovalRequest `json:"deniedCalls"`
	Tokens      team.Usage             `json:"tokens"`
}

// FailedTask is one failed task in a RunSummary.
type FailedTask struct {
	ID      string `json:"id"`
	Subject string `json:"subject"`
	team.TaskNote
}

// SummarizeRun returns the summary of the ended run of roster.
func SummarizeRun(ctx context.Context, svc *service.Service, roster *team.Roster, counts team.TaskCounts) RunSummary {
	summary := RunSummary{
		Answer:      ReadLeadOutput(svc, roster),
		DeniedCalls: roster.Acceptance.UnapprovedCalls,
		Tokens:      svc.GetTotalUsage(ctx, identity.System(), roster),
	}
	if roster.Acceptance.OutputSchema != nil {
		summary.Answer = acceptance.ExtractJSON(summary.Answer)
	}
	if counts.Failed == 0 {
		return summary
	}
	tasks, err := svc.ListFailedTasks(ctx, identity.System())
	logging.WarnOnError(err, "list failed tasks")
	for _, task := range tasks {
		summary.FailedTasks = append(summary.FailedTasks, FailedTask{ID: task.ID, Subject: task.Subject, TaskNote: *task.Metadata.Failure})
	}
	return summary
}

// verifySuccess returns the outcome of an ExitWhenDone run. However it ended, it succeeds
// only if every task is known to be completed and there is no acceptance.Objection.
func (r ShutdownResult) verifySuccess(svc *service.Service) team.Outcome {
	if r.Outcome.Code != 0 {
		return r.Outcome
	}
	newFailure := func(format string, args ...any) team.Outcome {
		return team.Outcome{Reason: fmt.Sprintf(format, args...), Code: errkind.Failed}
	}
	roster, err := svc.Store().ReadRoster()
	switch {
	case err != nil:
		return newFailure("%s, but: %v", r.Outcome.Reason, err)
	case r.taskCountErr != nil:
		return newFailure("%s, but its tasks cannot be read: %v", r.Outcome.Reason, r.taskCountErr)
	case r.Tasks.Completed < r.Tasks.Total:
		return newFailure("%s, with %d of %d tasks completed", r.Outcome.Reason, r.Tasks.Completed, r.Tasks.Total)
	case r.Outcome.ByUser && r.Tasks.Total == 0:
		return newFailure("%s before its work was done", r.Outcome.Reason)
	}
	if objection := acceptance.FindObjection(roster, ReadLeadOutput(svc, roster)); objection != nil {
		return newFailure("%s", objection.Reason)
	}
	return r.Outcome
}

// applyOutputSchema stores the schema in the file at path, which may be empty, in roster.
func applyOutputSchema(roster *team.Roster, path string) error {
	if path == "" {
		return nil
	}
	if roster.Lead == "" {
		return errkind.Usage.Errorf("--output-schema applies to the lead's answer, and this team has no lead; give a goal")
	}
	text, err := settings.ReadTextFile(path)
	if err != nil {
		return err
	}
	roster.Acceptance.OutputSchema, err = acceptance.ParseSchema(text)
	if err != nil {
		return errkind.Usage.Errorf("--output-schema %s: %w", path, err)
	}
	return nil
}
