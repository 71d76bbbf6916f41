package launcher

import (
	"math"
	"slices"

	"teams/backends"
	"teams/internal/errkind"
	"teams/team"
)

// validateMaxCost refuses an amount that is no budget. 0 means that there is none.
func validateMaxCost(maxCostUSD float64) error {
	if maxCostUSD < 0 || math.IsNaN(maxCostUSD) || math.IsInf(maxCostUSD, 0) {
		return errkind.Usage.Errorf("--max-cost is %v; it must be a positive amount of US dollars, such as 2.50", maxCostUSD)
	}
	return nil
}

// checkCostReporting refuses a member whose spending the run's cost budget would not see.
func checkCostReporting(roster *team.Roster, member *team.Member) error {
	isAgent := func(other team.Member) bool { return other.Agent != team.Command }
	switch {
	case roster.Run.MaxCostUSD == 0, member.Agent == team.OpenCode, member.Agent == team.Claude && roster.Run.Mode == backends.Headless:
		return nil
	case member.Agent == team.Claude:
		return errkind.Usage.Errorf("--max-cost cannot be enforced, because claude reports its cost only in the mode headless; " +
			"use that mode, or --max-tokens")
	case member.Agent != team.Command:
		return errkind.Usage.Errorf("--max-cost cannot be enforced, because %s does not report its cost; use --max-tokens", member.Agent)
	case !slices.ContainsFunc(roster.Members, isAgent):
		return errkind.Usage.Errorf("--max-cost cannot be enforced, because a team of commands reports no cost; use --timeout")
	}
	return nil
}
