package launcher

import (
	"teams/internal/service"
	"teams/launcher/pane"
	"teams/launcher/supervisor"
	"teams/team"
)

// ReadLeadOutput returns the lead's final message or, for a headless command lead, its output.
func ReadLeadOutput(svc *service.Service, roster *team.Roster) string {
	if lead := roster.FindMember(roster.Lead); lead != nil && lead.Agent == team.Command {
		return pane.ReadLog(svc.Store(), lead.Name)
	}
	return svc.Store().Statuses().Read(roster.Lead).FinalMessage
}

// DescribeFailures returns the cause for each member that has failed in the roster's run.
func DescribeFailures(svc *service.Service, roster *team.Roster) (descriptions []string) {
	for _, member := range roster.Members {
		status := svc.Store().Statuses().Read(member.Name)
		if status.RunID == roster.Run.ID && status.State == team.Failed && !member.StopRequested {
			descriptions = append(descriptions, member.Name+" has failed: "+supervisor.DescribeFailure(status.Detail, status.Output))
		}
	}
	return descriptions
}
