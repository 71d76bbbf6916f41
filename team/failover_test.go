package team

import (
	"fmt"
	"testing"
	"time"
)

func TestParseFallback(t *testing.T) {
	for text, expected := range map[string]AgentChoice{
		"sonnet":                    {Model: "sonnet"},
		" Codex ":                   {Agent: Codex},
		"opencode:ollama/llama3:8b": {Agent: OpenCode, Model: "ollama/llama3:8b"},
		"us.anthropic.sonnet-v1:0":  {Model: "us.anthropic.sonnet-v1:0"},
		"":                          {},
		"codex:":                    {},
	} {
		actual, err := ParseFallback(text)
		if actual != expected || (err != nil) != (expected == AgentChoice{}) {
			t.Errorf("ParseFallback(%q) = %#v, %v; expected %#v", text, actual, err, expected)
		}
	}
}

func TestTeamFallbacksApplyOnlyWhereTheyCanRun(t *testing.T) {
	roster := Roster{Template: Member{Agent: Claude, Fallbacks: []AgentChoice{{Model: "sonnet"}, {Agent: Codex}}}}
	for agent, expected := range map[Agent]string{Claude: "[:sonnet codex]", Gemini: "[codex]", Codex: "[]", Command: "[]"} {
		if actual := fmt.Sprint(roster.ApplyDefaults(Member{Agent: agent}).Fallbacks); actual != expected {
			t.Errorf("fallbacks of %s = %s, expected %s", agent, actual, expected)
		}
	}
}

func TestPlanFailover(t *testing.T) {
	now := time.Now()
	member := Member{Agent: Claude, Fallbacks: []AgentChoice{{Model: "sonnet"}, {Agent: Codex}}}
	resetAt := now.Add(time.Hour)
	limit := Outage{}.AddFailedTurn(FailureUsageLimit, "limit", resetAt.Add(-resetMargin), now)
	outage := Outage{}.AddFailedTurn(FailureTransient, "529", time.Time{}, now)
	for _, testCase := range []struct {
		status   Status
		expected Failover
		delay    time.Duration
	}{
		{Status{Outage: limit}, Failover{1, resetAt}, 0},
		{Status{Outage: outage}, Failover{1, now.Add(FailoverDelay + defaultReturnDelay)}, FailoverDelay},
		{Status{Outage: limit, Failover: Failover{1, resetAt}}, Failover{2, resetAt}, 0},
		{Status{Outage: limit, Failover: Failover{2, resetAt}}, Failover{}, time.Hour},
	} {
		next, dueAt, ok := PlanFailover(member, testCase.status)
		if !ok || next != testCase.expected || dueAt.Sub(now) != testCase.delay {
			t.Errorf("PlanFailover = %v after %v, expected %v after %v", next, dueAt.Sub(now), testCase.expected, testCase.delay)
		}
	}
}

func TestRetryDelayIsShortForAMinuteAndCapped(t *testing.T) {
	start := time.Now()
	now := start
	var outage Outage
	for range 100 {
		outage = outage.AddFailedTurn(FailureTransient, "529", time.Time{}, now)
		limit := maxRetryDelay
		if now.Sub(start) < time.Minute {
			limit = shortOutageMaxDelay
		}
		if delay := outage.RetryAt.Sub(now); delay <= 0 || delay > limit {
			t.Fatalf("delay after %v = %v, expected at most %v", now.Sub(start), delay, limit)
		}
		now = outage.RetryAt
	}
}

func TestExactlyOneMemberProbesEachEndpoint(t *testing.T) {
	now := time.Now()
	var statuses []ObservedStatus
	for index, endpoint := range []string{"a", "a", "a", "b"} {
		outage := Outage{}.AddFailedTurn(FailureTransient, "529", time.Time{}, now)
		status := Status{State: Retrying, SupervisorPID: index + 1, Endpoint: endpoint, Outage: outage}
		statuses = append(statuses, ObservedStatus{Status: status, SupervisorRunning: index > 0})
	}
	for index, expected := range map[int]bool{1: true, 2: false, 3: true} {
		if probes := ScheduleRetry(statuses[index].Status, statuses).Sub(now) <= baseRetryDelay; probes != expected {
			t.Errorf("member %d probes = %v, expected %v", index, probes, expected)
		}
	}
}

func TestOnlyUserRestartsAgentAndPermissionIsNotWidened(t *testing.T) {
	roster := Roster{Members: []Member{{Name: "ann", Agent: Codex, Args: []string{"--search"}, Fallbacks: []AgentChoice{{Model: "mini"}}}}}
	validate := func(*Roster, *Member) error { return nil }
	if _, err := roster.RestartAgent("ann", "ann", RestartOptions{}, validate); err == nil {
		t.Error("a member restarted an agent")
	}
	member, err := roster.RestartAgent(User, "ann", RestartOptions{Choice: AgentChoice{Agent: Claude}}, validate)
	if err != nil || member.Agent != Claude || member.Permission != Manual || member.Args != nil || member.GetChoice(1).Agent != Codex {
		t.Errorf("RestartAgent = %+v, %v", member, err)
	}
}
