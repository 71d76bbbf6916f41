package claude

import (
	"context"
	"path/filepath"

	"teams/team"
)

// modCost is the session's cost so far. The mod posts it during a turn, and the output stream only at the end of one.
type modCost struct {
	USD float64 `json:"usd"`
}

func (s *session) handleModCost(_ context.Context, cost modCost) struct{} {
	s.update(func() { s.recordCost(cost.USD) })
	return struct{}{}
}

// excludeForkedCost treats the recorded cost of the lead's session as reported, because a fork's total starts from it.
func (s *session) excludeForkedCost() {
	if s.config.ForkedSessionID == "" || !s.config.Headless {
		return
	}
	configDirectory := getConfigDirectory(s.config)
	for _, path := range listTranscripts(configDirectory, s.config.ForkedSessionID) {
		s.countedCostUSD = max(s.countedCostUSD, readRecordedCost(filepath.Join(configDirectory, path)))
	}
}

// recordCost reports the part of the session's cost, totalUSD, that has not been reported.
func (s *session) recordCost(totalUSD float64) {
	if totalUSD > s.countedCostUSD {
		s.supervisor.AddUsage(team.Usage{CostUSD: totalUSD - s.countedCostUSD})
		s.countedCostUSD = totalUSD
	}
}
