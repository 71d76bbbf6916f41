// Command gendocs generates the command reference and the man pages from the help text.
// It is separate from teams so that the Markdown parser of cobra/doc does not add to the
// binary's size and start-up time.
//
//	go run ./scripts/gendocs markdown > docs/commands.md
//	go run ./scripts/gendocs man DIRECTORY VERSION
package main

import (
	"fmt"
	"os"

	"teams/cmd/teams/cli"
	"teams/internal/errkind"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "gendocs:", err)
		os.Exit(int(errkind.KindOf(err)))
	}
}

func run(args []string) error {
	switch {
	case len(args) == 1 && args[0] == "markdown":
		_, err := fmt.Print(renderReference(cli.NewRootCommand("")))
		return err
	case len(args) == 3 && args[0] == "man":
		return writeManPages(args[1], args[2])
	}
	return errkind.Usage.Errorf("usage: gendocs markdown | gendocs man DIRECTORY VERSION")
}
