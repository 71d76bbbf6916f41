package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"teams/internal/errkind"
)

// unlimitedArgs is the maximum of rangeArgs for a variadic command.
const unlimitedArgs = math.MaxInt

// rangeArgs accepts minCount to maxCount arguments, of which the first must not be empty.
func rangeArgs(minCount, maxCount int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch usage := strings.TrimSuffix(cmd.UseLine(), " [flags]"); {
		case len(args) < minCount:
			return fmt.Errorf("an argument is missing: %s", usage)
		case len(args) > 0 && args[0] == "": // an unset shell variable must not select the default
			return fmt.Errorf("the first argument is empty: %s", usage)
		case len(args) > maxCount:
			return fmt.Errorf("unexpected argument %.40q (quote text that contains spaces): %s", args[maxCount], usage)
		}
		return nil
	}
}

// getOptionalArg returns the first argument, or "" if there is none.
func getOptionalArg(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}

// rejectEmptyFlags returns a usage error if one of flagNames was set to "", which would select its default.
func rejectEmptyFlags(cmd *cobra.Command, flagNames ...string) error {
	for _, name := range flagNames {
		if flag := cmd.Flags().Lookup(name); flag != nil && flag.Changed && flag.Value.String() == "" {
			return errkind.Usage.Errorf("--%s is empty", name)
		}
	}
	return nil
}

// rejectZeroFlags returns a usage error if one of flagNames was set to zero, which would select its default.
func rejectZeroFlags(cmd *cobra.Command, flagNames ...string) error {
	for _, name := range flagNames {
		if flag := cmd.Flags().Lookup(name); flag.Changed && slices.Contains([]string{"0", "0s"}, flag.Value.String()) {
			return errkind.Usage.Errorf("--%s must be greater than 0; omit it to use the default", name)
		}
	}
	return nil
}

// suggestFlag adds the closest flag name to the error for an unknown flag. It reuses
// cobra's suggestion algorithm, which operates on commands.
func suggestFlag(cmd *cobra.Command, err error) error {
	unknownFlag, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	if unknownFlag.GetSpecifiedShortnames() != "" {
		return fmt.Errorf("%w; put -- before text that starts with a dash", err)
	}
	candidates := &cobra.Command{SuggestionsMinimumDistance: 2}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		candidates.AddCommand(&cobra.Command{Use: flag.Name, Run: func(*cobra.Command, []string) {}})
	})
	if suggestions := candidates.SuggestionsFor(unknownFlag.GetSpecifiedName()); len(suggestions) > 0 {
		return fmt.Errorf("%w; did you mean --%s?", err, suggestions[0])
	}
	return err
}

// waitFlags are the flags of a command that can block.
type waitFlags struct {
	enabled bool
	timeout time.Duration
}

func (w *waitFlags) register(cmd *cobra.Command, condition string) {
	cmd.Flags().BoolVar(&w.enabled, "wait", false, "wait until "+condition)
	cmd.Flags().DurationVar(&w.timeout, "timeout", 0, "time limit for --wait, such as 30s (default: none)")
}

// newContext returns the context of cmd, with the deadline of --timeout if that is set.
func (w *waitFlags) newContext(cmd *cobra.Command) (context.Context, context.CancelFunc, error) {
	switch {
	case !cmd.Flags().Changed("timeout"):
		return cmd.Context(), func() {}, nil
	case !w.enabled:
		return nil, nil, errkind.Usage.Errorf("--timeout requires --wait")
	case w.timeout < 0:
		return nil, nil, errkind.Usage.Errorf("--timeout cannot be negative: %s", w.timeout)
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), w.timeout)
	return ctx, cancel, nil
}
