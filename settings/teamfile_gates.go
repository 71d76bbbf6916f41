package settings

import (
	"strings"

	"teams/team"
)

func (f *TeamFile) parseGates() error {
	f.Setup = strings.TrimSpace(f.spec.Setup)
	if err := f.source.checkTextSize(f.spec.Position.findKeyLine("setup"), "the setup command", f.Setup); err != nil {
		return err
	}
	f.Notify = strings.TrimSpace(f.spec.Notify)
	if err := f.source.checkTextSize(f.spec.Position.findKeyLine("notify"), "the notify command", f.Notify); err != nil {
		return err
	}
	f.Check = strings.TrimSpace(f.spec.Check)
	if checkJobs := f.spec.CheckJobs; checkJobs != nil {
		if *checkJobs < 1 || *checkJobs > team.MaxCheckJobs {
			return f.source.errorf(f.spec.Position.findKeyLine("checkJobs"), "checkJobs takes 1 to %d, not %d", team.MaxCheckJobs, *checkJobs)
		}
		f.CheckJobs = *checkJobs
	}
	return f.source.checkTextSize(f.spec.Position.findKeyLine("check"), "the check", f.Check)
}

// ResolveReviewer returns the participant of roster that the file's top-level reviewer names, or "" if it has none.
func (f *TeamFile) ResolveReviewer(roster *team.Roster) (string, error) {
	reviewer, err := roster.ResolveReviewer(f.spec.Reviewer)
	if err != nil {
		return "", f.source.errorf(f.spec.Position.findKeyLine("reviewer"), "%w", err)
	}
	return reviewer, nil
}
