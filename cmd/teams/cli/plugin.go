package cli

import (
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"teams/internal/agent/claude"
	"teams/internal/identity"
	"teams/internal/pathutil"
)

// pluginResult is the output of `teams plugin install` and `uninstall` with --json.
type pluginResult struct {
	Installed bool `json:"installed"`
}

func (a *app) newPluginCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plugin",
		Short: "Install or remove /teams:up in Claude Code",
		Long: `With the plugin installed, "/teams:up GOAL" in any Claude Code session makes that
session the lead of a new team, with no restart and with its context.`,
		Example: "  teams plugin install",
		Args:    rangeArgs(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(&cobra.Command{
		Use:     "install",
		Short:   "Install the plugin for this user, or update it",
		Example: "  teams plugin install",
		Args:    rangeArgs(0, 0),
		RunE:    a.installPlugin,
	}, &cobra.Command{
		Use:     "uninstall",
		Short:   "Remove the plugin",
		Example: "  teams plugin uninstall",
		Args:    rangeArgs(0, 0),
		RunE:    a.uninstallPlugin,
	})
	return cmd
}

func (a *app) installPlugin(cmd *cobra.Command, _ []string) error {
	if err := identity.ResolveWithoutTeam().RequireUser("install the plugin"); err != nil {
		return err
	}
	executable, err := findInstalledExecutable()
	if err != nil {
		return err
	}
	if err := claude.InstallPlugin(cmd.Context(), executable); err != nil {
		return err
	}
	return a.printResult(pluginResult{Installed: true},
		"Installed. In Claude Code, run /teams:up GOAL. In a session that is already open, run /reload-plugins first.")
}

func (a *app) uninstallPlugin(cmd *cobra.Command, _ []string) error {
	if err := identity.ResolveWithoutTeam().RequireUser("uninstall the plugin"); err != nil {
		return err
	}
	wasInstalled, err := claude.UninstallPlugin(cmd.Context())
	if err != nil {
		return err
	}
	if !wasInstalled {
		return a.printResult(pluginResult{}, "The plugin is not installed.")
	}
	return a.printResult(pluginResult{}, "Uninstalled.")
}

// findInstalledExecutable prefers this executable's link on the PATH, which stays valid after an upgrade.
func findInstalledExecutable() (string, error) {
	executable, err := os.Executable()
	if link, lookupErr := exec.LookPath("teams"); err == nil && lookupErr == nil && pathutil.IsSame(link, executable) {
		return filepath.Abs(link)
	}
	return executable, err
}
