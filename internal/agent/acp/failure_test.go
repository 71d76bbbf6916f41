package acp

import (
	"testing"

	"teams/team"
)

func TestGeminiErrorIsTransientOnlyIfItWasRetried(t *testing.T) {
	gemini := &session{isGemini: true}
	for _, testCase := range []struct {
		err        *agentError
		isRetrying bool
		expected   team.FailureClass
	}{
		{&agentError{500, "models/unknown is not found"}, false, team.FailurePermanent},
		{&agentError{500, "An internal error has occurred."}, true, team.FailureTransient},
		{&agentError{429, "Rate limit exceeded."}, false, team.FailureUsageLimit},
		{&agentError{429, "Rate limit exceeded."}, true, team.FailureTransient},
	} {
		cause := gemini.classifyPromptError(&activePrompt{isRetrying: testCase.isRetrying}, testCase.err)
		if cause.Class != testCase.expected {
			t.Errorf("class of %+v = %q, expected %q", testCase, cause.Class, testCase.expected)
		}
	}
}
