package launcher

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"teams/backends"
	"teams/internal/desktop"
	"teams/internal/hookexec"
	"teams/internal/identity"
	"teams/internal/logging"
	"teams/internal/sanitize"
	"teams/internal/service"
	"teams/launcher/pane"
	"teams/team"
)

const (
	// notifyVar is the environment variable that sets the notify command.
	notifyVar = "TEAMS_NOTIFY"
	// notifyTimeout bounds the notify command, for which the end of a run waits.
	notifyTimeout            = 15 * time.Second
	maxNotificationTextBytes = 2 << 10
)

// notifier delivers a team's notifications to the user.
type notifier struct{ service *service.Service }

func (n notifier) send(ctx context.Context, roster *team.Roster, notification team.Notification) {
	n.writeToTerminal(ctx, roster, notification)
	n.reportFailure(ctx, n.runCommand(ctx, roster, notification))
}

// reportFailure warns the user of err, which may be nil.
func (n notifier) reportFailure(ctx context.Context, err error) {
	if err != nil {
		n.service.ReportWarning(ctx, identity.System(), err.Error())
	}
}

func (n notifier) writeToTerminal(ctx context.Context, roster *team.Roster, notification team.Notification) {
	text := n.service.Name() + ": " + notification.Text
	// A pane rings the bell for its member's question.
	ringBell := notification.Kind != team.NotifyQuestion || roster.Run.Mode == backends.Headless
	switch {
	case roster.Run.Mode == backends.InProcess:
		pane.Connect(n.service.Store(), roster.Run).NotifyClients(ctx, text, ringBell)
	case roster.Run.Mode != backends.Headless || term.IsTerminal(int(os.Stderr.Fd())):
		desktop.Notify(ctx, desktop.ControllingTerminal, text, ringBell)
	}
}

func (n notifier) runCommand(ctx context.Context, roster *team.Roster, notification team.Notification) error {
	line := cmp.Or(roster.Run.Notify, os.Getenv(notifyVar), roster.Notify)
	if line == "" {
		return nil
	}
	notification.Team = n.service.Name()
	notification.Project = roster.Project
	notification.Time = time.Now()
	notification.Text = team.Truncate(notification.Text, maxNotificationTextBytes)
	input, err := json.Marshal(notification)
	if err == nil {
		result := hookexec.Run(ctx, hookexec.Command{Line: line, Dir: roster.Project, Stdin: append(input, '\n'), Timeout: notifyTimeout})
		err = result.Err
		if err == nil && result.ExitCode != 0 {
			err = fmt.Errorf("exit %d: %s", result.ExitCode, sanitize.Line(result.Stderr, 200))
		}
	}
	if err != nil {
		return fmt.Errorf("the notify command failed for the event %s: %w", notification.Kind, err)
	}
	return nil
}

// sendEnd notifies the user that a foreground run has ended with outcome.
func (n notifier) sendEnd(ctx context.Context, outcome team.Outcome) error {
	roster, err := n.service.Store().ReadRoster()
	if err != nil {
		return err
	}
	notification, isNew := n.describeEnd(ctx, roster, outcome)
	if !isNew {
		return nil
	}
	n.writeToTerminal(ctx, roster, notification)
	return n.runCommand(ctx, roster, notification)
}

// beginClose notifies the user's terminal of the end of a background run, while its panes exist.
// The caller holds the roster lock, and calls runCommand once it has released it.
func (n notifier) beginClose(ctx context.Context, roster *team.Roster) (runCommand func()) {
	if roster.Run.Foreground || roster.Run.IsClosed() {
		return func() {}
	}
	outcome := cmp.Or(roster.Run.Outcome, &team.Outcome{Reason: team.AllStoppedReason})
	notification, isNew := n.describeEnd(ctx, roster, *outcome)
	if !isNew {
		return func() {}
	}
	n.writeToTerminal(ctx, roster, notification)
	return func() { n.reportFailure(ctx, n.runCommand(ctx, roster, notification)) }
}

// describeEnd returns the notification of the end of roster's run. It returns false if the
// user ended the run, or has been notified of its result already.
func (n notifier) describeEnd(ctx context.Context, roster *team.Roster, outcome team.Outcome) (team.Notification, bool) {
	if outcome.Code == 0 && !roster.Run.ExitWhenDone && outcome.Reason != team.AllStoppedReason {
		return team.Notification{}, false
	}
	viewCtx, cancel := context.WithTimeout(ctx, taskLockTimeout)
	defer cancel()
	view, err := n.service.BuildEndedView(viewCtx, roster)
	if err != nil {
		logging.WarnOnError(err, "read the ended team")
		view = &team.View{}
	}
	notified := n.service.Store().ReadNotificationState()
	notification := team.DescribeEnd(roster, view, outcome, notified)
	notification.Tasks = view.Tasks
	if outcome.Code != 0 || roster.Run.ExitWhenDone {
		return notification, true
	}
	hasReportedFailure := slices.ContainsFunc(notified.ConditionKeys, func(key string) bool { return strings.HasPrefix(key, "failed/") })
	if index := slices.IndexFunc(view.Members, func(member team.MemberView) bool { return member.State == team.Failed }); index >= 0 {
		notification = team.DescribeMemberFailure(view.Members[index])
		notification.Tasks = view.Tasks
		return notification, !hasReportedFailure
	}
	return notification, view.Tasks.Total > 0 && notified.WorkResult != team.FormatWorkResult(notification.Kind, view.Tasks)
}
