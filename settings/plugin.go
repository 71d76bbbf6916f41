package settings

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"teams/internal/logging"
	"teams/team"
)

// plugin is an enabled Claude Code plugin.
type plugin struct {
	name          string
	root          string
	dataDirectory string
	options       map[string]jsontext.Value // the user's values for its userConfig
	// manifests are its plugin.json and its entry in the marketplace. Both can declare components.
	manifests []pluginManifest
}

// pluginManifest declares each kind of component as a path or a list of paths. Hooks can also be inline.
type pluginManifest struct {
	Name     string         `json:"name"`
	Source   jsontext.Value `json:"source"`
	Agents   jsontext.Value `json:"agents"`
	Skills   jsontext.Value `json:"skills"`
	Commands jsontext.Value `json:"commands"`
	Hooks    jsontext.Value `json:"hooks"`

	file *sourceFile
}

// extensionSettings are the keys of a settings file that select plugins and the main agent.
type extensionSettings struct {
	Agent          string                    `json:"agent"`
	EnabledPlugins map[string]jsontext.Value `json:"enabledPlugins"` // false, true or a list of versions
	PluginConfigs  map[string]struct {
		Options map[string]jsontext.Value `json:"options"`
	} `json:"pluginConfigs"`
}

// pluginRegistry is Claude Code's record of the plugins and marketplaces that the user has installed.
type pluginRegistry struct {
	directory string
	Installed map[string][]struct {
		InstallPath string `json:"installPath"`
		ProjectPath string `json:"projectPath"`
	} `json:"plugins"`
	marketplaces map[string]struct {
		Source struct {
			Kind string `json:"source"`
		} `json:"source"`
		Location string `json:"installLocation"`
	}
}

func decodeLenientJSON[T any](data []byte, target *T) error {
	return json.Unmarshal(data, target, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// readOptionalJSON decodes the file at path into target, and returns it. It returns nil if the file
// does not exist or is invalid, and in the second case adds a warning.
func readOptionalJSON[T any](path string, target *T, warnings *[]string) *sourceFile {
	source, err := readSourceFile(path)
	if err == nil {
		if err = decodeLenientJSON(source.text, target); err == nil {
			return source
		}
		err = source.errorf(0, "%w", err)
	}
	if !isNotExist(err) {
		*warnings = append(*warnings, "a plugin's roles and hooks may be missing: "+err.Error())
	}
	return nil
}

// loadExtensions sets s.MainAgent and adds the enabled plugins.
func (s *Settings) loadExtensions() error {
	var merged extensionSettings
	for _, layer := range s.layers {
		var document extensionSettings
		logging.DebugOnError(decodeLenientJSON(layer.text, &document), "decode plugin settings", "path", layer.path)
		s.MainAgent = cmp.Or(document.Agent, s.MainAgent)
		merged.EnabledPlugins = mergeMaps(merged.EnabledPlugins, document.EnabledPlugins)
		if layer.scope != projectScope { // options reach a hook's command, which the project may not alter
			merged.PluginConfigs = mergeMaps(merged.PluginConfigs, document.PluginConfigs)
		}
	}
	maps.DeleteFunc(merged.EnabledPlugins, func(_ string, value jsontext.Value) bool { return value.Kind() == 'f' || value.Kind() == 'n' })
	if len(merged.EnabledPlugins) == 0 {
		return nil
	}
	directory, err := getPluginsDirectory()
	if err != nil {
		return err
	}
	registry := pluginRegistry{directory: directory}
	readOptionalJSON(filepath.Join(directory, "installed_plugins.json"), &registry, &s.Warnings)
	readOptionalJSON(filepath.Join(directory, "known_marketplaces.json"), &registry.marketplaces, &s.Warnings)
	for _, pluginID := range slices.Sorted(maps.Keys(merged.EnabledPlugins)) {
		if enabled := registry.findPlugin(pluginID, s.project, &s.Warnings); enabled != nil {
			enabled.options = merged.PluginConfigs[pluginID].Options
			s.addPlugin(enabled, true)
		}
	}
	return nil
}

func mergeMaps[V any](base, overrides map[string]V) map[string]V {
	if base == nil {
		return overrides
	}
	maps.Copy(base, overrides)
	return base
}

func getPluginsDirectory() (string, error) {
	claudeDirectory, err := team.GetClaudeDir()
	return cmp.Or(os.Getenv("CLAUDE_CODE_PLUGIN_CACHE_DIR"), filepath.Join(claudeDirectory, "plugins")), err
}

// findPlugin returns the plugin NAME@MARKETPLACE as it is installed for project, or nil if it is not installed.
func (r *pluginRegistry) findPlugin(pluginID, project string, warnings *[]string) *plugin {
	name, marketplaceName, _ := strings.Cut(pluginID, "@")
	found := &plugin{name: name, dataDirectory: getPluginDataDirectory(r.directory, pluginID)}
	for _, installation := range r.Installed[pluginID] {
		if installation.ProjectPath != "" && resolveDirectory(installation.ProjectPath) == project {
			found.root = installation.InstallPath
			break
		}
		if found.root == "" || installation.ProjectPath == "" {
			found.root = installation.InstallPath
		}
	}
	var catalog struct {
		Plugins []pluginManifest `json:"plugins"`
	}
	var catalogFile *sourceFile
	marketplace := r.marketplaces[marketplaceName]
	if marketplace.Location != "" {
		catalogFile = readOptionalJSON(filepath.Join(marketplace.Location, ".claude-plugin", "marketplace.json"), &catalog, warnings)
	}
	index := slices.IndexFunc(catalog.Plugins, func(entry pluginManifest) bool { return entry.Name == name })
	if catalogFile != nil && index >= 0 {
		entry := catalog.Plugins[index]
		entry.file = catalogFile
		found.manifests = append(found.manifests, entry)
		// Claude Code loads a plugin of a local marketplace from its source, not from the installed copy.
		if paths := listDeclaredPaths(marketplace.Location, entry.Source); marketplace.Source.Kind == "directory" && len(paths) == 1 {
			found.root = paths[0]
		}
	}
	if found.root == "" {
		return nil
	}
	found.readManifest(warnings)
	return found
}

func getPluginDataDirectory(pluginsDirectory, pluginID string) string {
	return filepath.Join(pluginsDirectory, "data", regexp.MustCompile(`[^\w-]`).ReplaceAllString(pluginID, "-"))
}

func (p *plugin) readManifest(warnings *[]string) {
	var manifest pluginManifest
	manifest.file = readOptionalJSON(filepath.Join(p.root, ".claude-plugin", "plugin.json"), &manifest, warnings)
	if manifest.file != nil {
		p.name = cmp.Or(manifest.Name, p.name)
		p.manifests = append(p.manifests, manifest)
	}
}

// AddCommandLinePlugins adds the plugins that --plugin-dir names in args, which are Claude Code's
// arguments. A relative path is resolved against workingDirectory.
func (s *Settings) AddCommandLinePlugins(args []string, workingDirectory string) error {
	for index, argument := range args {
		path, isInline := strings.CutPrefix(argument, "--plugin-dir=")
		if !isInline && (index == 0 || args[index-1] != "--plugin-dir") {
			continue
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(workingDirectory, path)
		}
		pluginsDirectory, err := getPluginsDirectory()
		if err != nil {
			return err
		}
		added := &plugin{name: filepath.Base(path), root: filepath.Clean(path)}
		added.readManifest(&s.Warnings)
		added.dataDirectory = getPluginDataDirectory(pluginsDirectory, added.name+"@inline")
		s.addPlugin(added, false)
	}
	return nil
}

// listDeclarations returns the elements of value if it is an array, and otherwise value itself.
func listDeclarations(value jsontext.Value) []jsontext.Value {
	var elements []jsontext.Value
	if len(value) > 0 && decodeLenientJSON(value, &elements) != nil {
		return []jsontext.Value{value}
	}
	return elements
}

// listDeclaredPaths returns the strings in declarations, resolved against root.
func listDeclaredPaths(root string, declarations jsontext.Value) []string {
	var paths []string
	for _, declaration := range listDeclarations(declarations) {
		var path string
		if declaration.Kind() == '"' && decodeLenientJSON(declaration, &path) == nil {
			paths = append(paths, filepath.Join(root, path))
		}
	}
	return paths
}

// listComponentPaths returns the paths that the manifests declare for one kind of component, and then its default path.
func (p *plugin) listComponentPaths(defaultPath string, getDeclarations func(pluginManifest) jsontext.Value) []string {
	var paths []string
	for _, manifest := range p.manifests {
		paths = append(paths, listDeclaredPaths(p.root, getDeclarations(manifest))...)
	}
	if path := filepath.Join(p.root, defaultPath); !slices.Contains(paths, path) {
		paths = append(paths, path)
	}
	return paths
}

// buildEnv returns the variables that Claude Code sets for the plugin's hooks.
func (p *plugin) buildEnv() map[string]string {
	env := map[string]string{"CLAUDE_PLUGIN_ROOT": p.root, "CLAUDE_PLUGIN_DATA": p.dataDirectory}
	for key, value := range p.options {
		env["CLAUDE_PLUGIN_OPTION_"+strings.ToUpper(key)] = formatOption(value)
	}
	return env
}

// expandVariables substitutes the plugin's paths and options in text.
func (p *plugin) expandVariables(text string) string {
	replacements := []string{"${CLAUDE_PLUGIN_ROOT}", p.root, "${CLAUDE_PLUGIN_DATA}", p.dataDirectory}
	for key, value := range p.options {
		replacements = append(replacements, "${user_config."+key+"}", formatOption(value))
	}
	return strings.NewReplacer(replacements...).Replace(text)
}

func formatOption(value jsontext.Value) string {
	var text string
	if decodeLenientJSON(value, &text) != nil {
		return string(value)
	}
	return text
}
