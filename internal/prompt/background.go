package prompt

import "teams/team"

// JobEndedNotice is sent to an agent that ended its turn to wait for job, and does not wake by itself.
func JobEndedNotice(job team.Activity) string {
	return "Your job has ended (" + job.Describe() + "). Read its result, and continue."
}
