package settings

import (
	"encoding/json/jsontext"
	"slices"
	"strings"

	"teams/internal/pathutil"
	"teams/team"
)

// addPlugin records added and its team hooks. If isDiscovered is true, settings enabled it and not the
// user's command line, so its hooks need trust if they are part of the project.
func (s *Settings) addPlugin(added *plugin, isDiscovered bool) {
	s.plugins = append(s.plugins, added)
	for _, hookLayer := range added.readHookLayers(&s.Warnings) {
		if isDiscovered && s.isProjectFile(hookLayer.path) {
			hookLayer.scope = projectScope
		}
		warnings, err := hookLayer.parseHooks()
		if err != nil {
			warnings = append(warnings, "some hooks of the plugin "+added.name+" will not run: "+err.Error())
		}
		for _, event := range listHookEvents(&hookLayer.hooks) {
			for index := range *event.hooks {
				added.bindHook(&(*event.hooks)[index])
			}
		}
		s.pluginLayers = append(s.pluginLayers, hookLayer)
		if slices.Contains(filterHookEnabledLayers(s.listHookLayers()), hookLayer) {
			s.addHookValues(hookLayer, warnings)
		}
	}
	s.updateUserHooks()
}

// listPluginTrustRequests returns one request for each file of the project that has a plugin's enabled hooks.
func (s *Settings) listPluginTrustRequests() []TrustRequest {
	var requests []TrustRequest
	for _, hookLayer := range filterHookEnabledLayers(s.listHookLayers()) {
		lines := describeHooks(hookLayer.hooks)
		if hookLayer.scope != projectScope || len(lines) == 0 || !slices.Contains(s.pluginLayers, hookLayer) {
			continue
		}
		if index := slices.IndexFunc(requests, func(request TrustRequest) bool { return request.Path == hookLayer.path }); index >= 0 {
			requests[index].Lines = append(requests[index].Lines, lines...)
			continue
		}
		requests = append(requests, TrustRequest{Path: hookLayer.path, Hash: hookLayer.computeHash(), Lines: lines})
	}
	return requests
}

// listHookLayers returns the layers that can have hooks: the plugins', and then the settings files.
func (s *Settings) listHookLayers() []*layer { return slices.Concat(s.pluginLayers, s.layers) }

// isProjectFile reports whether path can have come with the project's repository.
func (s *Settings) isProjectFile(path string) bool {
	claudeDirectory, err := team.GetClaudeDir()
	if err == nil && strings.HasPrefix(path, claudeDirectory+"/") && !pathutil.IsWithin(claudeDirectory, s.project) {
		return false // the user's own file, also if the project is the home directory
	}
	// A symlink in the project can point outside it, and one outside can point into it.
	return strings.HasPrefix(path, s.project+"/") || pathutil.IsWithin(s.project, path)
}

// readHookLayers returns a layer, which has only hooks, for each hooks file of the plugin and each inline declaration.
func (p *plugin) readHookLayers(warnings *[]string) []*layer {
	var layers []*layer
	addLayer := func(source *sourceFile, document pluginHooksDocument) {
		hooks := document.Inline
		if document.Hooks != nil {
			hooks = *document.Hooks
		}
		layers = append(layers, &layer{sourceFile: source, document: settingsDocument{Hooks: hooks}})
	}
	for _, path := range p.listComponentPaths("hooks/hooks.json", func(manifest pluginManifest) jsontext.Value { return manifest.Hooks }) {
		var document pluginHooksDocument
		if source := readOptionalJSON(path, &document, warnings); source != nil {
			addLayer(source, document)
		}
	}
	for _, manifest := range p.manifests {
		for _, declaration := range listDeclarations(manifest.Hooks) {
			if declaration.Kind() != '{' {
				continue
			}
			var document pluginHooksDocument
			if err := decodeLenientJSON(declaration, &document); err != nil {
				*warnings = append(*warnings, manifest.file.errorf(0, "the hooks will not run: %w", err).Error())
				continue
			}
			addLayer(manifest.file, document)
		}
	}
	return layers
}

// pluginHooksDocument has its events either under "hooks" or at the top level.
type pluginHooksDocument struct {
	Hooks  *hooksByEvent[hookGroup] `json:"hooks"`
	Inline hooksByEvent[hookGroup]  `json:",embed"`
}

// bindHook gives hook the plugin's variables. A shell expands them itself, so that a path is never parsed as code.
func (p *plugin) bindHook(hook *team.Hook) {
	hook.Env = p.buildEnv()
	if hook.Args == nil {
		return
	}
	hook.Command = p.expandVariables(hook.Command)
	for index, argument := range hook.Args {
		hook.Args[index] = p.expandVariables(argument)
	}
}
