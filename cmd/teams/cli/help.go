package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"teams/internal/errkind"
)

// newHelpCommand replaces cobra's help command, which exits 0 for an unknown topic.
func newHelpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "help [COMMAND]",
		Short: "Show the help for a command",
		ValidArgsFunction: func(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
			var names []cobra.Completion
			if parent, err := findHelpTopic(cmd.Root(), args); err == nil {
				for _, subcommand := range parent.Commands() {
					if subcommand.IsAvailableCommand() {
						names = append(names, cobra.CompletionWithDesc(subcommand.Name(), subcommand.Short))
					}
				}
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, err := findHelpTopic(cmd.Root(), args)
			if err != nil {
				return err
			}
			topic.InitDefaultHelpFlag()
			topic.InitDefaultVersionFlag()
			return topic.Help()
		},
	}
}

func findHelpTopic(root *cobra.Command, args []string) (*cobra.Command, error) {
	topic, remainingArgs, err := root.Find(args)
	if err != nil || len(remainingArgs) > 0 {
		return nil, errkind.Usage.Errorf("unknown help topic %.80q; `teams help` lists the commands", strings.Join(args, " "))
	}
	return topic, nil
}

// hideBoolFlagValues wraps printUsage to list a boolean flag as --detach, where pflag prints --detach[=true|false].
func hideBoolFlagValues(printUsage func(*cobra.Command) error) func(*cobra.Command) error {
	return func(cmd *cobra.Command) error {
		for _, flags := range []*pflag.FlagSet{cmd.LocalFlags(), cmd.InheritedFlags()} {
			flags.VisitAll(func(flag *pflag.Flag) {
				if flag.Value.Type() == "bool" {
					flag.Value = struct{ pflag.Value }{flag.Value} // hides the IsBoolFlag method
				}
			})
		}
		return printUsage(cmd)
	}
}
