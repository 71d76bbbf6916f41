package testenv

import (
	"fmt"

	"teams/internal/mockmodel"
)

// UseCodex installs Codex, configured to use model and to trust the project.
func (e *Env) UseCodex(model *mockmodel.Server) {
	e.T.Helper()
	e.UseAgent("codex")
	e.Setenv("MOCK_API_KEY="+fakeAPIKey, "HTTPS_PROXY="+model.URL, "NO_PROXY=127.0.0.1,localhost")
	e.WriteFile(e.Home+"/.codex/config.toml", fmt.Sprintf(`model = "gpt-5.5"
model_provider = "mock"
check_for_update_on_startup = false

[model_providers.mock]
name = "Mock"
base_url = "%s/v1"
env_key = "MOCK_API_KEY"
request_max_retries = 0
stream_max_retries = 0

[notice.model_migrations]
"gpt-5.5" = "gpt-6-sol"

[projects.%s]
trust_level = "trusted"
`, model.URL, mockmodel.QuoteJSON(e.Project)))
}
