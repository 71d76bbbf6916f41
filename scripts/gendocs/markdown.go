package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// renderReference returns docs/commands.md. It is one page, whereas cobra/doc writes a page for each command.
func renderReference(root *cobra.Command) string {
	var page strings.Builder
	page.WriteString("# Commands\n\n<!-- Generated from the help text: go run ./scripts/gendocs markdown > docs/commands.md -->\n")
	writeCommand(&page, root)
	return page.String()
}

// writeCommand writes the section of cmd, followed by those of its subcommands.
func writeCommand(page *strings.Builder, cmd *cobra.Command) {
	flagHeading := "Global flag"
	if cmd.HasParent() {
		flagHeading = "Flag"
		fmt.Fprintf(page, "\n## %s\n\n`%s`\n", cmd.CommandPath(), formatSynopsis(cmd))
	}
	fmt.Fprintf(page, "\n%s\n", cmp.Or(cmd.Long, cmd.Short+"."))
	subcommands := listSubcommands(cmd)
	var commandRows []tableRow
	for _, subcommand := range subcommands {
		commandRows = append(commandRows, tableRow{fmt.Sprintf("[`%s`](#%s)", subcommand.Name(), getPageName(subcommand)), subcommand.Short})
	}
	writeTable(page, "Command", commandRows)
	writeTable(page, flagHeading, listFlagRows(cmd.LocalFlags()))
	if cmd.Example != "" {
		fmt.Fprintf(page, "\n```sh%s\n```\n", strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n"))
	}
	for _, subcommand := range subcommands {
		writeCommand(page, subcommand)
	}
}

// listSubcommands returns the subcommands that the help of cmd lists.
func listSubcommands(cmd *cobra.Command) []*cobra.Command {
	return slices.DeleteFunc(slices.Clone(cmd.Commands()), func(subcommand *cobra.Command) bool { return !subcommand.IsAvailableCommand() })
}

func formatSynopsis(cmd *cobra.Command) string {
	if cmd.HasAvailableSubCommands() {
		return cmd.CommandPath() + " COMMAND"
	}
	return strings.TrimSuffix(cmd.UseLine(), " [flags]")
}

type tableRow struct{ name, description string }

func writeTable(page *strings.Builder, nameHeading string, rows []tableRow) {
	if len(rows) == 0 {
		return
	}
	escapeCell := strings.NewReplacer("|", `\|`).Replace
	fmt.Fprintf(page, "\n| %s | Description |\n|---|---|\n", nameHeading)
	for _, row := range rows {
		fmt.Fprintf(page, "| %s | %s |\n", escapeCell(row.name), escapeCell(row.description))
	}
}

func listFlagRows(flags *pflag.FlagSet) []tableRow {
	var rows []tableRow
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		valueName, usage := pflag.UnquoteUsage(flag)
		syntax := strings.TrimSpace("--" + flag.Name + " " + valueName)
		if flag.Shorthand != "" {
			syntax = "-" + flag.Shorthand + ", " + syntax
		}
		if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, flag.DefValue) {
			usage += " (default " + flag.DefValue + ")"
		}
		rows = append(rows, tableRow{"`" + syntax + "`", usage})
	})
	return rows
}
