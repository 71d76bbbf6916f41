package testenv

// UseClaudeSubscription replaces the API key of UseClaude by a fake subscription token.
// Only a subscriber's Claude Code recognizes a usage limit.
func (e *Env) UseClaudeSubscription() {
	e.Setenv("ANTHROPIC_API_KEY=", "CLAUDE_CODE_OAUTH_TOKEN="+fakeAPIKey)
}
