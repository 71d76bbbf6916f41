package launcher

import (
	"context"
	"os"
	"time"

	"teams/backends"
	"teams/internal/errkind"
	"teams/launcher/mode"
	"teams/settings"
	"teams/team"
)

// modeVar is the environment variable that sets the teammate mode.
const modeVar = "TEAMS_TEAMMATE_MODE"

// RunOptions selects how a run is displayed and when it ends. Up and Resume share it.
type RunOptions struct {
	Mode   string // as typed; empty selects the mode of the settings
	Detach bool
	// ExitWhenDone is `teams run`: the run is headless, and ends when the work is done.
	ExitWhenDone    bool
	MaxTokens       int64
	MaxCostUSD      float64
	Timeout         time.Duration
	ApprovalTimeout time.Duration
	// StallTimeout is how long a working member may report no event. 0 selects team.DefaultStallTimeout.
	StallTimeout time.Duration
	// SuspendAfter is how long a teammate is idle before it is suspended. 0 disables that, and nil selects team.DefaultSuspendAfter.
	SuspendAfter *time.Duration
	// RetryTimeout bounds the wait for an API. If it is 0, only an ExitWhenDone run has a bound.
	RetryTimeout time.Duration
	// Notify is a shell command that receives each team.Notification.
	Notify string
}

// resolveMode loads the settings and selects the mode. previousMode, the mode of the last
// run, takes precedence over the settings files. It may be empty.
func (o RunOptions) resolveMode(
	ctx context.Context, project string, previousMode backends.Mode,
) (*settings.Settings, mode.Selection, error) {
	isSuspendAfterNegative := o.SuspendAfter != nil && *o.SuspendAfter < 0
	if isSuspendAfterNegative || o.MaxTokens < 0 || o.Timeout < 0 || o.ApprovalTimeout < 0 || o.RetryTimeout < 0 || o.StallTimeout < 0 {
		return nil, mode.Selection{}, errkind.Usage.Errorf("a token or time limit cannot be negative")
	}
	if err := validateMaxCost(o.MaxCostUSD); err != nil {
		return nil, mode.Selection{}, err
	}
	projectSettings, err := settings.Load(project, o.Mode)
	if err != nil {
		return nil, mode.Selection{}, err
	}
	if err := projectSettings.CheckEnabled(); err != nil {
		return nil, mode.Selection{}, err
	}
	requested := projectSettings.Mode
	switch {
	case o.ExitWhenDone && o.Mode != "" && requested != string(backends.Headless):
		return nil, mode.Selection{}, errkind.Usage.Errorf("`teams run` is always headless; use `teams up` for the mode %s", requested)
	case o.ExitWhenDone:
		requested = string(backends.Headless)
	case previousMode != "" && o.Mode == "" && os.Getenv(modeVar) == "":
		requested = string(previousMode)
	}
	selection, err := mode.Resolve(ctx, requested)
	return projectSettings, selection, err
}

func (o RunOptions) buildRun(selection mode.Selection) team.Run {
	run := team.Run{
		Mode:                  selection.Mode,
		Foreground:            selection.Mode == backends.Headless && !o.Detach,
		ExitWhenDone:          o.ExitWhenDone,
		MaxTokens:             o.MaxTokens,
		MaxCostUSD:            o.MaxCostUSD,
		ApprovalTimeoutMillis: o.ApprovalTimeout.Milliseconds(),
		Notify:                o.Notify,
	}
	if o.StallTimeout > 0 {
		run.StallTimeoutMillis = max(1, o.StallTimeout.Milliseconds())
	}
	switch {
	case o.SuspendAfter == nil:
	case *o.SuspendAfter == 0:
		run.SuspendAfterMillis = -1
	default:
		run.SuspendAfterMillis = max(1, o.SuspendAfter.Milliseconds())
	}
	if o.RetryTimeout > 0 {
		run.RetryTimeoutMillis = max(1, o.RetryTimeout.Milliseconds())
	} else if o.ExitWhenDone {
		run.RetryTimeoutMillis = team.DefaultRetryTimeout.Milliseconds()
	}
	if o.Timeout > 0 {
		run.Deadline = time.Now().Add(o.Timeout)
	}
	return run
}
