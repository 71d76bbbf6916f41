package settings

import (
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"slices"

	"teams/internal/logging"
	"teams/team"
)

// ListTrustRequests returns the ungranted requests of the project's roles that l has applied.
func (l *RoleLoader) ListTrustRequests() ([]TrustRequest, error) {
	return filterUntrusted(l.trustRequests)
}

// ListAllTrustRequests is ListTrustRequests for every role of the project, because a lead can spawn any of them.
func (l *RoleLoader) ListAllTrustRequests() ([]TrustRequest, error) {
	if err := l.readDefinitions(); err != nil {
		return nil, err
	}
	for _, definition := range l.definitions {
		if definition.fields["hooks"] == nil && definition.fields["mcpServers"] == nil {
			continue
		}
		role, err := l.buildRole(definition)
		logging.DebugOnError(err, "build role") // an invalid role cannot be applied
		l.addTrustRequest(definition, role)
	}
	return l.ListTrustRequests()
}

// addTrustRequest records the programs that role runs, if definition is part of the project.
func (l *RoleLoader) addTrustRequest(definition *agentDefinition, role team.Role) {
	lines := describeHooks(role.TeamHooks)
	addLines := func(format string, values map[string]jsontext.Value) {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			lines = append(lines, fmt.Sprintf(format, key, values[key]))
		}
	}
	addLines("the role's %s hooks are %#q", role.SessionHooks)
	addLines("the role starts the MCP server %q: %#q", role.MCPServers)
	isRecorded := slices.ContainsFunc(l.trustRequests, func(request TrustRequest) bool { return request.Path == definition.path })
	if len(lines) > 0 && !isRecorded && l.settings.isProjectFile(definition.path) {
		l.trustRequests = append(l.trustRequests, TrustRequest{Path: definition.path, Hash: definition.computeHash(), Lines: lines})
	}
}
