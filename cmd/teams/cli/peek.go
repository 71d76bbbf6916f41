package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"teams/internal/errkind"
	"teams/internal/sanitize"
	"teams/internal/service"
	"teams/launcher"
	"teams/team"
	"teams/team/store"
)

// defaultPeekCount is the number of transcript entries that `teams peek` starts with.
const defaultPeekCount = 30

func (a *app) newPeekCommand() *cobra.Command {
	var follow bool
	var entryCount uint
	cmd := &cobra.Command{
		Use:   "peek MEMBER",
		Short: "Print a member's recent messages and tool calls",
		Long: `Prints what a member's agent received and wrote, and its tool calls with their results.
For a command member it prints the last lines of its output. If no team is running, it
uses this project's latest.`,
		Example:           "  teams peek tester\n  teams peek tester -f",
		Args:              rangeArgs(1, 1),
		ValidArgsFunction: completeFirstArg(a.listMemberNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			svc, err := a.resolveTeamOrLatest(ctx, store.ListAll)
			if err != nil {
				return err
			}
			roster, member, err := resolveMember(svc, args[0])
			if err != nil {
				return err
			}
			if member.Agent == team.Command {
				return a.printCommandOutput(ctx, svc, roster, member.Name, follow)
			}
			reader := svc.Store().NewTranscriptReader(member.Name)
			if err := a.printTranscript(reader, entryCount); err != nil || !follow {
				return err
			}
			return watchWhileLive(ctx, svc.Store(), func() error { return a.printTranscript(reader, ^uint(0)) })
		},
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "print new entries until the team ends")
	cmd.Flags().UintVarP(&entryCount, "entries", "n", defaultPeekCount, "number of recent entries to print")
	return cmd
}

// resolveMember returns the team's roster, and its member with name.
func resolveMember(svc *service.Service, name string) (*team.Roster, *team.Member, error) {
	roster, err := svc.Store().ReadRoster()
	if err != nil {
		return nil, nil, err
	}
	member, err := roster.ResolveMember(name)
	return roster, member, err
}

// printTranscript prints the last maxCount unread entries of reader.
func (a *app) printTranscript(reader *store.TranscriptReader, maxCount uint) error {
	entries, err := reader.ReadNew()
	if err != nil {
		return err
	}
	buffer := bufio.NewWriter(os.Stdout)
	entryCount := uint(len(entries))
	for _, entry := range entries[entryCount-min(entryCount, maxCount):] {
		if a.jsonOutput {
			err = writeJSON(buffer, entry)
		} else {
			_, err = fmt.Fprintln(buffer, entry.Format())
		}
		if err != nil {
			return err
		}
	}
	return buffer.Flush()
}

func (a *app) printCommandOutput(ctx context.Context, svc *service.Service, roster *team.Roster, member string, follow bool) error {
	if follow {
		return errkind.Usage.Errorf("%s is a command, which has no transcript to follow; omit -f for its last output", member)
	}
	output := launcher.CaptureMemberOutput(ctx, svc, roster, member)
	if output == "" {
		printInfo("%s is a command, and none of its output can be read from here.", member)
		return nil
	}
	return a.printResult(team.TranscriptEntry{At: time.Now(), Kind: team.TranscriptText, Text: output}, sanitize.Text(output))
}
