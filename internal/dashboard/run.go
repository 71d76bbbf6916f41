// Package dashboard displays a team on a terminal, as static text or as a Bubble Tea program.
//
// The program renders after a key press, a resize or a change notification. It has no
// ticker, so it uses no CPU while the team is unchanged.
package dashboard

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"golang.org/x/term"

	"teams/backends"
	"teams/internal/errkind"
	"teams/internal/identity"
	"teams/internal/service"
	"teams/team/store"
)

// Options selects the terminal of the dashboard.
type Options struct {
	In  io.Reader
	Out io.Writer
	// Size embeds the dashboard in a terminal that the caller has put in raw mode. It delivers
	// the initial size and every change. One read of In can then outlast Run. If Size is nil,
	// In and Out must be the files of a terminal, whose mode Run sets and restores.
	Size <-chan backends.Size
}

// Run displays the team until the user quits, ctx is done, or all of the team's processes are
// killed. It returns the member whose pane the user selected, or "". The dashboard is
// read-only unless caller is the user.
func Run(ctx context.Context, svc *service.Service, caller identity.Caller, options Options) (selectedMember string, err error) {
	embedded := options.Size != nil
	if !embedded {
		if !isTerminal(options.In) || !isTerminal(options.Out) {
			return "", errkind.Unavailable.Errorf(
				"the dashboard needs a terminal on stdin and stdout; use `teams status` or `teams log -f` without one")
		}
		var stopSignals context.CancelFunc
		ctx, stopSignals = signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
		defer stopSignals()
	}
	selectedMember, err = runProgram(ctx, svc, caller, options)
	if ctx.Err() != nil {
		return "", nil // cancellation is a normal way to close the dashboard
	}
	return selectedMember, err
}

func runProgram(ctx context.Context, svc *service.Service, caller identity.Caller, options Options) (selectedMember string, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	svc = service.New(store.New(svc.Store().Location())) // without OnWarning, which would print over the frame
	subscription, err := svc.Store().Subscribe(store.TopicAll)
	if err != nil {
		return "", err
	}
	defer subscription.Close()
	source, err := newDataSource(ctx, svc, caller)
	if err != nil {
		return "", err
	}
	dashboard := newModel(ctx, source, subscription, options.Size)
	defer dashboard.abortAction()

	programOptions := []tea.ProgramOption{
		tea.WithContext(ctx), tea.WithoutSignalHandler(), tea.WithColorProfile(selectColorProfile()), tea.WithInput(options.In),
	}
	if options.Size == nil {
		programOptions = append(programOptions, tea.WithOutput(options.Out))
	} else {
		select {
		case size := <-options.Size:
			programOptions = append(programOptions, tea.WithOutput(crlfWriter{options.Out}), tea.WithWindowSize(size.Width, size.Height))
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
	if _, err := tea.NewProgram(dashboard, programOptions...).Run(); err != nil {
		return "", fmt.Errorf("cannot run the dashboard: %w", err)
	}
	if dashboard.teamKilled {
		_, err = fmt.Fprintln(options.Out, strings.Join(describeShutdown(source.view), "\n"))
	}
	return dashboard.selectedMember, err
}

func isTerminal[Stream any](stream Stream) bool {
	file, isFile := any(stream).(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// selectColorProfile replaces Bubble Tea's detection, which runs `tmux info`. The styles need only 16 colors.
func selectColorProfile() colorprofile.Profile {
	if os.Getenv("NO_COLOR") != "" {
		return colorprofile.ASCII
	}
	return colorprofile.ANSI
}

// crlfWriter translates LF to CRLF. When its input is not a terminal file, Bubble Tea
// assumes that the output does this, which a terminal in raw mode does not.
type crlfWriter struct{ output io.Writer }

func (w crlfWriter) Write(data []byte) (int, error) {
	if _, err := w.output.Write(bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))); err != nil {
		return 0, err
	}
	return len(data), nil
}
