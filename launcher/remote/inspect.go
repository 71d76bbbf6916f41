package remote

import (
	"context"
	"crypto/rand"
	"os"
	"strings"

	"teams/internal/logging"
	"teams/launcher/runtime"
	"teams/team"
)

// Inspect connects to a host as a member would, and returns its platform and the state of git and
// of each agent. It uploads the executable, and creates and deletes a pod or container.
func Inspect(ctx context.Context, placement team.Placement) (platform string, programs []ProgramReport, err error) {
	sharedDir, err := os.MkdirTemp("/tmp", "teams-doctor-") // a short path, for ssh's socket
	if err != nil {
		return "", nil, err
	}
	defer func() { logging.WarnOnError(os.RemoveAll(sharedDir), "remove temporary directory") }()
	host, err := runtime.New(runtime.Spec{Placement: placement, RunID: strings.ToLower(rand.Text()[:12]), SharedDir: sharedDir})
	if err != nil {
		return "", nil, err
	}
	defer func() {
		removeCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), removeTimeout)
		defer cancel()
		if removeErr := host.Remove(removeCtx); err == nil {
			err = removeErr
		}
	}()
	if err := host.Start(ctx); err != nil {
		return "", nil, err
	}
	session, err := openLink(ctx, host, sharedDir, func(string) {})
	if err != nil {
		return "", nil, err
	}
	defer session.close()
	programs, err = session.Call[[]ProgramReport](ctx, "Inspect")
	return session.platform, programs, session.explainError(err)
}
