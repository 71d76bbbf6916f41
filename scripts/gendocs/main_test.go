package main

import (
	"os"
	"strings"
	"testing"

	"teams/cmd/teams/cli"
)

func TestCommandReferenceIsCurrent(t *testing.T) {
	stored, err := os.ReadFile("../../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	if string(stored) != renderReference(cli.NewRootCommand("")) {
		t.Error("the help text has changed; run: go run ./scripts/gendocs markdown > docs/commands.md")
	}
}

func TestManPageIsWrittenForEachDocumentedCommand(t *testing.T) {
	outputDirectory := t.TempDir()
	if err := writeManPages(outputDirectory, "1.2.3"); err != nil {
		t.Fatal(err)
	}
	pages, err := os.ReadDir(outputDirectory)
	if err != nil {
		t.Fatal(err)
	}
	if expected := strings.Count(renderReference(cli.NewRootCommand("")), "\n## ") + 1; len(pages) != expected {
		t.Errorf("wrote %d man pages, expected %d", len(pages), expected)
	}
}
