package team

import (
	"cmp"
	"strings"

	"teams/internal/errkind"
)

const (
	// DefaultCheckJobs is the number of checks that a team runs at once, unless it sets checkJobs.
	DefaultCheckJobs = 2
	// MaxCheckJobs is the largest value of checkJobs.
	MaxCheckJobs = MaxMembers
)

// GetCheckJobs returns the number of checks that may run at once.
func (r *Roster) GetCheckJobs() int { return cmp.Or(r.CheckJobs, DefaultCheckJobs) }

// ResolveReviewer returns the participant that input names, or "" if input is blank.
func (r *Roster) ResolveReviewer(input string) (string, error) {
	if strings.TrimSpace(input) == "" {
		return "", nil
	}
	reviewer, err := r.ResolveParticipant(input)
	if err != nil {
		return "", errkind.Usage.Errorf("the reviewer must be a member or %s: %w", User, err)
	}
	return reviewer, nil
}

// SelectReviewer returns who reviews task, or "" if it needs no review. The work of the
// configured reviewer goes to the lead, and the lead's to the user, as does a task after MaxReviewRounds.
func (r *Roster) SelectReviewer(task *Task) string {
	reviewer := cmp.Or(task.Metadata.Reviewer, r.Reviewer)
	switch {
	case reviewer != "" && task.Metadata.ReviewRoundCount >= MaxReviewRounds:
		return User
	case reviewer != task.Owner || reviewer == User || reviewer == "":
		return reviewer
	case r.Lead != "" && r.Lead != reviewer:
		return r.Lead
	}
	return User
}

// applyReviewer sets the task's reviewer. Only the user may, since a member could otherwise select who approves its work.
func (p TaskPatch) applyReviewer(roster *Roster, actor string, task *Task) (err error) {
	if p.Reviewer == nil {
		return nil
	}
	if actor != User {
		return errkind.Denied.Errorf("only the user or the team file can set a reviewer")
	}
	task.Metadata.ReviewRoundCount = 0
	task.Metadata.Reviewer, err = roster.ResolveReviewer(*p.Reviewer)
	return err
}
