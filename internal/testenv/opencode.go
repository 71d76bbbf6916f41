package testenv

import (
	"fmt"

	"teams/internal/mockmodel"
)

// UseOpenCode installs OpenCode with model as its provider. The model names are
// mock/main, the default, and mock/other.
func (e *Env) UseOpenCode(model *mockmodel.Server) {
	e.T.Helper()
	e.UseAgent("opencode")
	e.Setenv("OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
		"HTTPS_PROXY="+model.URL, "NO_PROXY=127.0.0.1,localhost")
	e.WriteFile(e.Home+"/.config/opencode/opencode.json", fmt.Sprintf(`{
  "$schema": "https://opencode.ai/config.json",
  "model": "mock/main",
  "enabled_providers": ["mock"],
  "provider": {"mock": {
    "npm": "@ai-sdk/openai-compatible",
    "options": {"baseURL": "%s/v1", "apiKey": %q},
    "models": {"main": {}, "other": {}}
  }}
}`, model.URL, fakeAPIKey))
}
