package testenv

import (
	"fmt"

	"teams/internal/mockmodel"
)

// UseGemini installs Gemini CLI, configured to use model and to trust the project.
func (e *Env) UseGemini(model *mockmodel.Server) {
	e.T.Helper()
	e.UseAgent("gemini")
	e.Setenv("GOOGLE_GEMINI_BASE_URL="+model.URL, "GEMINI_API_KEY="+fakeAPIKey,
		"HTTPS_PROXY="+model.URL, "NO_PROXY=127.0.0.1,localhost")
	// With model.name set, Gemini CLI makes no auxiliary request to select a model.
	e.WriteFile(e.Home+"/.gemini/settings.json", `{
		"security": {"auth": {"selectedType": "gemini-api-key"}},
		"model": {"name": "gemini-2.5-pro"},
		"general": {"enableAutoUpdate": false},
		"privacy": {"usageStatisticsEnabled": false}}`)
	e.WriteFile(e.Home+"/.gemini/trustedFolders.json", fmt.Sprintf(`{%s:"TRUST_FOLDER"}`, mockmodel.QuoteJSON(e.Project)))
}
