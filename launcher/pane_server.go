package launcher

import (
	"context"
	"fmt"
	"io"
	"os/signal"
	"syscall"

	"teams/backends"
	"teams/backends/inprocess"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/service"
	"teams/team"
	"teams/team/store"
)

// TaskViewFunc shows the task view of in-process mode until the user leaves it or ctx is
// cancelled. It returns the member to show next, or "".
type TaskViewFunc func(ctx context.Context, svc *service.Service, in io.Reader, out io.Writer, sizes <-chan backends.Size) (string, error)

// ServePanes is the background process that owns the ptys of the in-process team teamName.
func ServePanes(ctx context.Context, teamName string, runTaskView TaskViewFunc) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM)
	defer stop()
	teamStore, err := store.Open(teamName)
	if err != nil {
		return err
	}
	logging.UseDirectory(teamStore.LogDir(), "pane-server")
	svc := service.New(teamStore)
	return inprocess.Serve(ctx, inprocess.Options{
		OnStop: func(member string) { stopFromPanel(ctx, svc, member) },
		RunTaskView: func(ctx context.Context, in io.Reader, out io.Writer, sizes <-chan backends.Size) string {
			member, err := runTaskView(ctx, svc, in, out, sizes)
			if err != nil && ctx.Err() == nil {
				svc.ReportWarning(ctx, identity.System(), fmt.Sprintf("the task view failed: %v", err))
			}
			return member
		},
	})
}

// stopFromPanel ends the run if member is the lead, as the lead's own exit would.
func stopFromPanel(ctx context.Context, svc *service.Service, member string) {
	roster, err := svc.Store().ReadRoster()
	if err == nil && roster.Lead == member {
		err = svc.EndRun(ctx, identity.User(), team.Outcome{Reason: "the lead was stopped"})
	} else {
		_, err = svc.RequestStop(ctx, identity.User(), member)
	}
	logging.WarnOnError(err, "stop member", "member", member)
}
