package settings

import (
	"strings"

	"teams/internal/errkind"
	"teams/team"
)

type fallbackSpec struct {
	Position position  `json:"-"`
	Model    string    `json:"model,omitempty" jsonschema:"The model. Default: the agent's own."`
	Agent    agentName `json:"agent,omitempty" jsonschema:"The agent. Default: the member's."`
}

// parseFallbacks returns nil if specs is nil, so that the team's fallbacks apply. An empty list disables them.
func (f *TeamFile) parseFallbacks(specs []fallbackSpec) ([]team.AgentChoice, error) {
	if specs == nil {
		return nil, nil
	}
	fallbacks := []team.AgentChoice{}
	for _, spec := range specs {
		fallback, err := spec.parseChoice()
		if err != nil {
			return nil, f.source.errorf(spec.Position.line, "%w", err)
		}
		fallbacks = append(fallbacks, fallback)
	}
	return fallbacks, nil
}

func (spec fallbackSpec) parseChoice() (team.AgentChoice, error) {
	switch {
	case spec.Agent == "" && isBlank(spec.Model):
		return team.AgentChoice{}, errkind.Usage.Errorf("a fallback needs a model or an agent")
	case spec.Agent == "": // a string item has the form of --fallback
		return team.ParseFallback(spec.Model)
	}
	agent, err := team.ParseAgent(string(spec.Agent))
	return team.AgentChoice{Agent: agent, Model: strings.TrimSpace(spec.Model)}, err
}
