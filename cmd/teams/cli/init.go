package cli

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"teams/internal/errkind"
	"teams/settings"
	"teams/team"
)

func (a *app) newInitCommand() *cobra.Command {
	var printSchema bool
	cmd := &cobra.Command{
		Use:               "init [PRESET]",
		Short:             "Write a commented teams.yaml",
		Long:              "Writes teams.yaml in the project root, from PRESET or a starter template. It never\noverwrites a file.",
		Example:           "  teams init review\n  teams init --schema > teams.schema.json",
		Args:              rangeArgs(0, 1),
		ValidArgsFunction: completeFirstArg(newStaticCompleter(settings.ListPresets()...)),
		RunE: func(_ *cobra.Command, args []string) error {
			switch {
			case !printSchema:
				return a.initTeamFile(getOptionalArg(args))
			case len(args) > 0:
				return errkind.Usage.Errorf("--schema conflicts with the preset %.80q; give one of them", args[0])
			}
			_, err := os.Stdout.Write(settings.Schema())
			return err
		},
	}
	cmd.Flags().BoolVar(&printSchema, "schema", false, "print the JSON Schema of a team file instead, for editors")
	return cmd
}

func (a *app) initTeamFile(preset string) error {
	template, err := settings.GetTemplate(preset)
	if err != nil {
		return err
	}
	workingDirectory, err := os.Getwd()
	if err != nil {
		return err
	}
	project := team.FindProjectRoot(workingDirectory)
	path := cmp.Or(settings.FindTeamFile(workingDirectory, project), filepath.Join(project, "teams.yaml"))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return errkind.Denied.Errorf("%s already exists; move or delete it first", path)
	}
	if err != nil {
		return err
	}
	_, writeErr := file.Write(template)
	if err := errors.Join(writeErr, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return a.printResult(struct {
		Path string `json:"path"`
	}{path}, "Wrote "+path+". Edit it, then run `teams up \"your goal\"`.")
}
