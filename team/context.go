package team

import (
	"slices"
	"strings"
	"time"

	"teams/internal/errkind"
)

// ContextPolicy determines whether a teammate starts a new model context at a task boundary.
type ContextPolicy string

// The context policies. The zero value means ContextAuto.
const (
	ContextAuto  ContextPolicy = "auto"
	ContextKeep  ContextPolicy = "keep"
	ContextFresh ContextPolicy = "fresh"
)

// ParseContextPolicy parses the name of a policy, ignoring case. It returns the zero value for "".
func ParseContextPolicy(name string) (ContextPolicy, error) {
	policy := ContextPolicy(strings.ToLower(strings.TrimSpace(name)))
	if !slices.Contains([]ContextPolicy{"", ContextAuto, ContextKeep, ContextFresh}, policy) {
		return "", errkind.Usage.Errorf("unknown context %.40q; use auto, keep or fresh", name)
	}
	return policy, nil
}

// The prompt cache's documented prices, relative to an uncached token, and the estimates of ContextAuto.
const (
	cacheReadPrice  = 0.1
	cacheWritePrice = 1.25

	// BytesPerToken converts a size for which an agent reports no token count.
	BytesPerToken = 4
	// minHistoryTokens is the history that is always kept, because reading its files again would cost more.
	minHistoryTokens = 4000
	// minStartTokens is the least that a new context writes to the cache.
	minStartTokens = 1500
	// minRequestsPerTask is the least number of requests that the next task is expected to make.
	minRequestsPerTask = 4
)

// ContextSample is an adapter's measurement of the main conversation.
type ContextSample struct {
	// PromptTokens is the whole input of one request, or 0 if the sample is not of a request.
	PromptTokens    int64 `json:"promptTokens,omitzero"`
	CacheReadTokens int64 `json:"cacheReadTokens,omitzero"`
	// HistoryBytes is the size of the messages, or 0 if it is unknown. Some gateways report no tokens.
	HistoryBytes int64 `json:"historyBytes,omitzero"`
	// CanReset means that the agent can start a new context without a restart.
	CanReset bool `json:"canReset,omitzero"`
	// CanEndTurn means that a turn can end without a closing request.
	CanEndTurn bool `json:"canEndTurn,omitzero"`
}

// ContextUsage summarizes the samples of a member's current context.
type ContextUsage struct {
	StartedAt    time.Time `json:"started,omitzero"`
	RespondedAt  time.Time `json:"responded,omitzero"`
	RequestCount int       `json:"requests,omitzero"`
	// FirstTokens is the first request's input, and StartTokens the part of it that was not shared with other contexts.
	FirstTokens int64 `json:"firstTokens,omitzero"`
	StartTokens int64 `json:"startTokens,omitzero"`
	// HistoryTokens is the growth since the first request, which a new context drops.
	HistoryTokens int64 `json:"historyTokens,omitzero"`
	CanReset      bool  `json:"canReset,omitzero"`
	CanEndTurn    bool  `json:"canEndTurn,omitzero"`
}

// Add returns u with sample, which was taken at now.
func (u ContextUsage) Add(sample ContextSample, now time.Time) ContextUsage {
	u.CanReset = sample.CanReset
	u.CanEndTurn = sample.CanEndTurn
	u.HistoryTokens = max(u.HistoryTokens, sample.HistoryBytes/BytesPerToken)
	if sample.PromptTokens == 0 {
		return u
	}
	if u.RequestCount == 0 {
		u.StartedAt = now
		u.FirstTokens = sample.PromptTokens
		if sample.CacheReadTokens > 0 { // else the shared part is unknown
			u.StartTokens = sample.PromptTokens - sample.CacheReadTokens
		}
	}
	u.RequestCount++
	u.RespondedAt = now
	u.HistoryTokens = max(u.HistoryTokens, sample.PromptTokens-u.FirstTokens)
	return u
}

// Restart returns the usage of a new context of the same agent.
func (u ContextUsage) Restart() ContextUsage {
	return ContextUsage{RespondedAt: u.RespondedAt, CanReset: u.CanReset, CanEndTurn: u.CanEndTurn}
}

// GetCacheLifetime returns how long the prompt cache keeps a teammate's unused entry.
func (r *Roster) GetCacheLifetime() time.Duration {
	if r.CacheTTL == "1h" {
		return time.Hour
	}
	return 5 * time.Minute
}

// TaskBoundary is what is known about a teammate that is about to start the task with NextTaskID.
type TaskBoundary struct {
	Member     Member
	Status     Status
	History    History
	NextTaskID int
	Now        time.Time
}

// NeedsFreshContext reports whether the member's policy requires a new context for the next task.
func (b TaskBoundary) NeedsFreshContext(roster *Roster, index *TaskIndex) bool {
	history := b.History.withoutStartOf(b.NextTaskID)
	if b.Status.InitialPromptHash == "" || history.countTasksSince(time.Time{}) == 0 { // there is no earlier task to drop
		return false
	}
	switch b.Member.Context {
	case ContextKeep:
		return false
	case ContextFresh:
		return true
	default:
		// A fork exists for the context that it inherits.
		return !b.Member.Fork && b.Status.Context.CanReset && b.isResetCheaper(history, roster.GetCacheLifetime()) &&
			!history.HasOpenExchange(b.Now) && !history.hasStarted(b.NextTaskID) && !index.dependsOnOwner(b.NextTaskID, b.Member.Name)
	}
}

// isResetCheaper compares reading the history in each request of the next task with writing a new context.
func (b TaskBoundary) isResetCheaper(history History, cacheLifetime time.Duration) bool {
	usage := b.Status.Context
	droppedTokens := usage.HistoryTokens - history.countCarriedBytes(usage.StartedAt)/BytesPerToken
	if droppedTokens < minHistoryTokens {
		return false
	}
	if !usage.RespondedAt.IsZero() && b.Now.Sub(usage.RespondedAt) > cacheLifetime { // the history would be written again
		return true
	}
	requestCount := max(usage.RequestCount/(1+history.countTasksSince(usage.StartedAt)), minRequestsPerTask)
	keepCost := float64(droppedTokens) * float64(requestCount) * cacheReadPrice
	startTokens := max(usage.StartTokens, minStartTokens) + usage.HistoryTokens - droppedTokens
	resetCost := float64(startTokens) * (cacheWritePrice - cacheReadPrice)
	if !usage.CanEndTurn && b.Status.MidTurn {
		resetCost += float64(usage.FirstTokens+usage.HistoryTokens) * cacheReadPrice
	}
	return resetCost < keepCost
}

// dependsOnOwner reports whether a direct or indirect prerequisite of task id belongs to owner.
func (x *TaskIndex) dependsOnOwner(id int, owner string) bool {
	visited := map[int]bool{id: true}
	for stack := []int{id}; len(stack) > 0; {
		summary := x.FindSummary(stack[len(stack)-1])
		stack = stack[:len(stack)-1]
		if summary == nil {
			continue
		}
		if summary.ID != id && summary.Owner == owner {
			return true
		}
		for _, prerequisiteID := range summary.BlockedBy {
			if !visited[prerequisiteID] {
				visited[prerequisiteID] = true
				stack = append(stack, prerequisiteID)
			}
		}
	}
	return false
}

// PeekNextID returns the ID of the task that ClaimNext would assign to name, or 0.
func (x *TaskIndex) PeekNextID(roster *Roster, name string) int {
	return x.findClaimableID(roster, name)
}

// TaskOutlook is the work that a member without a task can expect.
type TaskOutlook int

// The outlooks.
const (
	NoTaskExpected TaskOutlook = iota
	OpenTaskExpected
	OwnTaskExpected
)

// GetOutlook reports whether a blocked task is assigned to member, or open to it, while other tasks can progress.
func (x *TaskIndex) GetOutlook(member Member) TaskOutlook {
	outlook := NoTaskExpected
	canProgress := false
	for _, summary := range x.Summaries {
		switch {
		case summary.Status == Completed || summary.Failed:
		case summary.Status == InProgress || !x.isBlocked(summary):
			canProgress = true
		case summary.Owner == member.Name:
			outlook = OwnTaskExpected
		case summary.Owner == "" && !member.AssignedOnly:
			outlook = max(outlook, OpenTaskExpected)
		}
	}
	if !canProgress {
		return NoTaskExpected
	}
	return outlook
}
