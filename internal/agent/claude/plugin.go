package claude

import (
	"context"
	_ "embed"
	"encoding/json/v2"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"teams/internal/pathutil"
	"teams/internal/sanitize"
	"teams/team"
)

// The first arguments of the internal commands that the plugin runs.
const (
	AdoptCommand        = "plugin-up"
	PluginServerCommand = "plugin-mcp"
)

const (
	marketplaceName = "teams"
	pluginID        = "teams@" + marketplaceName
	// pluginToolPrefix replaces teamToolPrefix in an adopted session.
	pluginToolPrefix = "mcp__plugin_teams_teams__"
)

var (
	//go:embed mod/lead.js
	leadModSource string
	//go:embed mod/up.md
	upCommandSource string
)

// pluginConfig is what the plugin's mod imports from config.js.
type pluginConfig struct {
	Executable       string `json:"executable"`
	AdoptCommand     string `json:"adoptCommand"`
	TeamToolPrefix   string `json:"teamToolPrefix"`
	PluginToolPrefix string `json:"pluginToolPrefix"`
}

// InstallPlugin installs the plugin that provides /teams:up for the user, or replaces it. The plugin runs executable.
func InstallPlugin(ctx context.Context, executable string) error {
	if _, err := getProgram().GetVersion(ctx, team.Member{}); err != nil {
		return err
	}
	if _, err := UninstallPlugin(ctx); err != nil { // Claude Code keeps its copy of an installed version
		return err
	}
	directory, err := getMarketplaceDirectory()
	if err != nil {
		return err
	}
	if err := writeMarketplace(directory, executable); err != nil {
		return err
	}
	if _, err := runPluginCommand(ctx, "marketplace", "add", directory); err != nil {
		return errors.Join(err, os.RemoveAll(directory))
	}
	_, err = runPluginCommand(ctx, "install", pluginID)
	return err
}

// UninstallPlugin removes the plugin, its marketplace and their files. It reports whether there were any.
func UninstallPlugin(ctx context.Context) (wasInstalled bool, err error) {
	directory, err := getMarketplaceDirectory()
	if err != nil || !pathutil.Exists(directory) {
		return false, err
	}
	output, err := runPluginCommand(ctx, "marketplace", "list", "--json")
	if err != nil {
		return true, err
	}
	type marketplace struct {
		Name string `json:"name"`
	}
	var marketplaces []marketplace
	if err := json.Unmarshal(output, &marketplaces); err != nil {
		return true, fmt.Errorf("decode Claude Code's list of marketplaces: %w", err)
	}
	if slices.Contains(marketplaces, marketplace{marketplaceName}) {
		if _, err := runPluginCommand(ctx, "marketplace", "remove", marketplaceName); err != nil { // also uninstalls its plugins
			return true, err
		}
	}
	return true, os.RemoveAll(directory)
}

func getMarketplaceDirectory() (string, error) {
	directory, err := team.GetClaudeDir()
	return filepath.Join(directory, "teams-plugin"), err
}

// writeMarketplace writes a marketplace with only the plugin to directory.
func writeMarketplace(directory, executable string) error {
	const description = `"description":"/teams:up GOAL makes this session the lead of a team"`
	config, configErr := json.Marshal(pluginConfig{
		Executable: executable, AdoptCommand: AdoptCommand, TeamToolPrefix: teamToolPrefix, PluginToolPrefix: pluginToolPrefix,
	})
	server := mcpServerSpec{Command: executable, Args: []string{PluginServerCommand}}
	servers, serversErr := json.Marshal(mcpConfigDocument{Servers: map[string]mcpServerSpec{"teams": server}})
	return errors.Join(configErr, serversErr, writeFiles(directory, map[string]string{
		".claude-plugin/marketplace.json": `{"name":"` + marketplaceName + `","owner":{"name":"teams"},` +
			`"plugins":[{"name":"teams","source":"./teams",` + description + `}]}`,
		"teams/.claude-plugin/plugin.json": `{"name":"teams","version":"1.0.0",` + description + `}`,
		"teams/.mcp.json":                  string(servers),
		"teams/commands/up.md":             upCommandSource,
		"teams/hooks/hooks.json":           modHooksFile,
		"teams/hooks/register.js":          leadModSource + modClientSource,
		"teams/hooks/config.js":            formatModConfig(config),
	}))
}

// runPluginCommand runs `claude plugin` with args, and returns its output.
func runPluginCommand(ctx context.Context, args ...string) ([]byte, error) {
	path, err := getProgram().FindExecutable("", os.Environ())
	if err != nil {
		return nil, err
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, path, append([]string{"plugin"}, args...)...)
	cmd.Env = slices.DeleteFunc(os.Environ(), isParentSessionVariable)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("claude plugin %s (%w): %s", strings.Join(args, " "), err, sanitize.Line(stderr.String()+string(output), 1000))
	}
	return output, nil
}
