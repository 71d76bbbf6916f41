package agent

import (
	"testing"
	"time"

	"teams/team"
)

func TestClassify(t *testing.T) {
	now := time.Date(2027, 1, 7, 18, 0, 0, 0, time.UTC)
	transient := FailureCause{Class: team.FailureTransient}
	for message, expected := range map[string]FailureCause{
		"API Error: 529 Overloaded":                                    transient,
		`{"error":{"code":503,"message":"Try later."}}`:                transient,
		"stream disconnected before completion: error sending request": transient,
		"TypeError: fetch failed":                                      transient,
		"unexpected status 400 Bad Request: connection is not a key":   {},
		"Prompt is too long: 500 tokens over":                          {},
		"unexpected status 401 Unauthorized":                           {Fix: "log in"},
		"API key not valid.":                                           {Fix: "log in"},
		"Quota exceeded. Check your plan and billing details.":         {Fix: BillingFix},
		"The model does not exist or you do not have access to it.":    {Fix: ModelFix},
		"Check your plan and billing details. Please retry in 1m2.0s.": {Class: team.FailureTransient, RetryAt: now.Add(62 * time.Second)},
		"status: 429. Try again at 2027-01-07 18:01:00 UTC.":           {Class: team.FailureTransient, RetryAt: now.Add(time.Minute)},
		"You’ve hit your usage limit. Try again at 7:00 PM.":           {Class: team.FailureUsageLimit, RetryAt: now.Add(time.Hour)},
		"Usage limit. Try again at Jan 8th, 2027 6:00 PM.":             {Class: team.FailureUsageLimit, RetryAt: now.Add(24 * time.Hour)},
	} {
		actual := APIError{Message: message}.Classify("log in", now)
		if actual.Class != expected.Class || actual.Fix != expected.Fix || !actual.RetryAt.Equal(expected.RetryAt) {
			t.Errorf("Classify(%q) = %+v, expected %+v", message, actual, expected)
		}
	}
}
