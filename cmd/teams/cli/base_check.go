package cli

import (
	"context"
	"time"

	"teams/internal/logging"
	"teams/internal/service"
)

// baseCheckTimeout bounds the delay that the team's check adds to a start. A later failure goes to the user's inbox only.
const baseCheckTimeout = 3 * time.Second

// printBaseCheckWarning prints a warning if the team's check fails on the base commit within baseCheckTimeout.
func printBaseCheckWarning(ctx context.Context, svc *service.Service) {
	ctx, cancel := context.WithTimeout(ctx, baseCheckTimeout)
	defer cancel()
	warning, err := svc.WaitForBaseCheck(ctx)
	logging.DebugOnError(err, "wait for base check")
	if warning != "" {
		printWarning(warning)
	}
}
