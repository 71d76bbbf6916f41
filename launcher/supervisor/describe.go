package supervisor

import "strings"

// StartError is the failure of a member that never became ready.
type StartError struct {
	Member string
	Reason string
	Output string
}

// Error implements error.
func (e *StartError) Error() string {
	return e.Member + " did not start: " + DescribeFailure(e.Reason, e.Output)
}

// DescribeFailure returns reason, followed by the member's last output if there is any.
func DescribeFailure(reason, output string) string {
	if output == "" {
		return reason
	}
	return reason + "\nIts last output:\n" + output
}

// DescribeReleasedTasks returns a sentence, with a leading space, to append to a notice
// about the former owner of taskIDs. It returns "" if taskIDs is empty.
func DescribeReleasedTasks(taskIDs []string) string {
	if len(taskIDs) == 0 {
		return ""
	}
	return " Its work is pending again: task #" + strings.Join(taskIDs, ", #") + "."
}
