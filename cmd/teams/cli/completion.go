package cli

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"teams/internal/errkind"
)

// newCompletionCommand replaces cobra's completion command, which exits 0 for an unknown shell.
func newCompletionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish",
		Short: "Print the completion script for a shell",
		Long: `Prints a script that completes commands, flags, teams, members, tasks and approval
requests. The .deb and scripts/install install it for bash and fish, and the .deb
also for zsh. Otherwise, add one of the lines below to your shell's startup file.
Bash requires bash-completion, and zsh requires compinit.`,
		Example: `  source <(teams completion bash)
  source <(teams completion zsh)
  teams completion fish | source`,
		Args:              rangeArgs(1, 1),
		ValidArgsFunction: completeFirstArg(newStaticCompleter("bash", "zsh", "fish")),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch strings.ToLower(args[0]) {
			case "bash":
				return cmd.Root().GenBashCompletionV2(os.Stdout, true)
			case "zsh":
				return cmd.Root().GenZshCompletion(os.Stdout)
			case "fish":
				return cmd.Root().GenFishCompletion(os.Stdout, true)
			}
			return errkind.Usage.Errorf("unknown shell %.40q; use bash, zsh or fish", args[0])
		},
	}
}
