package main

import (
	"strings"

	"teams/internal/mockmodel"
)

const leadSummary = `**Ready after fixes.** One blocker and two smaller findings.

1. **Blocker**, ` + "`auth/refresh.go:41`" + `. A refresh token is still accepted after logout, ` +
	`so a stolen one works for 30 days. Check the revocation list before issuing.

2. **Major**, ` + "`store/session.go:88`" + `. Each request scans every session of its user. ` +
	`Add an index on the token's hash.

3. **Minor**, ` + "`auth/refresh_test.go`" + `. No test refreshes after logout. One would have caught the blocker.

The security and test reviewers reached the blocker from two sides, so I have merged their findings. ` +
	`I opened the code at each of the three, and all hold.

What is sound:

- Tokens are stored hashed, and compared in constant time.
- The cookie is HttpOnly, Secure and SameSite=Strict.
- Rotation is one transaction, so two refreshes cannot both win.
- The new handlers have tests for their error paths.

Fix the blocker first, with the test from the third finding. The index can follow in its own change.

Nobody checked the migration against real data.`

// scriptReview is the model script of all four members. The findings are fictional.
func scriptReview(request mockmodel.Request) mockmodel.Reply {
	for _, reviewer := range []struct{ name, taskID, finding string }{
		{"security", "1", "Blocker: auth/refresh.go:41 accepts a refresh token after logout. Logout adds it to the revocation list, " +
			"which only the access-token path reads. I found nothing in the cookies or the logs."},
		{"performance", "2", "Major: store/session.go:88 scans all of a user's sessions on each request. That is harmless for a person, " +
			"but a service account with thousands of them pays on every call."},
		{"tests", "3", "Minor: no test refreshes a token after logout. The other new paths each have a test that fails when I break them, " +
			"and the suite passes."},
	} {
		if !strings.Contains(request.FirstText, "You are "+reviewer.name+", ") {
			continue
		}
		if !strings.Contains(request.NewText, "<teams-task id=") {
			return mockmodel.TextReply(reviewer.finding)
		}
		input := map[string]string{"id": reviewer.taskID, "status": "completed", "result": reviewer.finding}
		return mockmodel.Reply{Text: reviewer.finding, Calls: []mockmodel.Call{mockmodel.NewCall("mcp__teams__update_task", input)}}
	}
	if strings.Contains(request.NewText, "task(s) are completed") {
		return mockmodel.TextReply(leadSummary)
	}
	return mockmodel.TextReply("The three reviewers have started. I will merge their findings.")
}
