package main

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"teams/cmd/teams/cli"
)

func writeManPages(outputDirectory, version string) error {
	if err := os.MkdirAll(outputDirectory, 0o755); err != nil {
		return err
	}
	return writeManPageTree(cli.NewRootCommand(version), outputDirectory)
}

// writeManPageTree writes the pages of cmd and of its subcommands.
func writeManPageTree(cmd *cobra.Command, outputDirectory string) error {
	for _, subcommand := range listSubcommands(cmd) {
		if err := writeManPageTree(subcommand, outputDirectory); err != nil {
			return err
		}
	}
	cmd.DisableAutoGenTag = true
	header := &doc.GenManHeader{Section: "1", Source: "teams " + cmd.Root().Version, Manual: "teams manual"}
	var page bytes.Buffer
	if err := doc.GenMan(cmd, header, &page); err != nil {
		return err
	}
	// cobra/doc separates a flag from its description with a tab, which roff fills into
	// one paragraph. A tagged paragraph (.TP) indents the description instead.
	flagLinePattern := regexp.MustCompile(`(?m)^(?:\.PP\n)?(\\fB-.*?)(?:\[=false\])?\n\t`)
	content := flagLinePattern.ReplaceAll(page.Bytes(), []byte(".TP\n$1\n"))
	return os.WriteFile(filepath.Join(outputDirectory, getPageName(cmd)+".1"), content, 0o644)
}

// getPageName returns the name of the man page of cmd, which is also its anchor in the reference.
func getPageName(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }
