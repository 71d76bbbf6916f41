package demo

import "teams/team"

const goal = "Scripted demo, with no model: add rate limiting to a made-up API"

func listTeammates() []string { return []string{"backend", "tests", "docs"} }

// scriptedTask is a task, and the simulated work of its owner.
type scriptedTask struct {
	team.TaskSpec
	steps  []step
	result string
}

// step lasts one step delay. It sends text if recipient is set, and otherwise prints it.
type step struct{ recipient, text string }

func newPrintStep(text string) step           { return step{text: text} }
func newSendStep(recipient, text string) step { return step{recipient, text} }

func buildScript() []scriptedTask {
	return []scriptedTask{
		{
			Key: "design", Owner: "backend", Subject: "Design the limiter",
			steps: []step{
				newPrintStep("Reads server/routes.go"),
				newSendStep("tests", "It will be Allow(key): a bucket for each key."),
				newPrintStep("Writes limit/limit.go"),
			},
			result: "A token bucket for each API key, behind Allow(key).",
		},
		{
			Key: "load", Owner: "tests", Subject: "Measure today's traffic",
			steps: []step{
				newPrintStep("Replays yesterday's access log"),
				newPrintStep("Counts requests for each key"),
				newSendStep("backend", "Honest clients burst to 40 a second."),
			},
			result: "Bursts reach 40 requests a second.",
		},
		{
			Key: "code", Owner: "backend", After: []string{"design", "load"}, Subject: "Write the middleware",
			steps: []step{
				newPrintStep("Writes limit/middleware.go"),
				newSendStep("docs", "Over the limit, clients get a 429."),
				newPrintStep("Wires it into server/routes.go"),
				newPrintStep("Builds the server"),
			},
			result: "20 requests a second, in bursts of 50, then 429.",
		},
		{
			Key: "tests", Owner: "tests", After: []string{"design"}, Subject: "Test the limiter",
			steps: []step{
				newPrintStep("Writes limit/limit_test.go"),
				newPrintStep("Runs the tests with the race detector"),
				newPrintStep("Sees one of them fail"),
				newSendStep("backend", "Two requests can both take the last token."),
			},
			result: "Found a race on the last token.",
		},
		{
			Key: "guide", After: []string{"design"}, Subject: "Document the limits", // any idle teammate claims it
			steps: []step{
				newPrintStep("Reads the design"),
				newPrintStep("Writes docs/limits.md"),
				newPrintStep("Adds an example that retries"),
				newPrintStep("Links it from the README"),
				newSendStep("tests", "The guide has an example for you to try."),
			},
			result: "docs/limits.md, with an example that retries.",
		},
		{
			Key: "fix", Owner: "backend", After: []string{"code", "tests"}, Subject: "Fix what the tests found",
			steps: []step{
				newPrintStep("Puts the bucket behind a mutex"),
				newSendStep("tests", "Good catch. It takes a lock now; try again."),
			},
			result: "The bucket takes a lock.",
		},
		{
			Key: "check", Owner: "tests", After: []string{"fix", "guide"}, Subject: "Check it all together",
			steps: []step{
				newPrintStep("Runs every test, and the guide's example"),
				newSendStep(team.LeadAlias, "All green, and the guide matches the code."),
			},
			result: "Every test passes.",
		},
	}
}
