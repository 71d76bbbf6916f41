package team

// Usage counts tokens. The four counts do not overlap.
type Usage struct {
	Input      int64 `json:"input"`
	Output     int64 `json:"output"`
	CacheRead  int64 `json:"cacheRead"`
	CacheWrite int64 `json:"cacheWrite"`
	// CostUSD is set only if the agent reports it.
	CostUSD float64 `json:"costUSD,omitzero"`
}

// Add returns the sum of u and other.
func (u Usage) Add(other Usage) Usage {
	return Usage{
		Input:      u.Input + other.Input,
		Output:     u.Output + other.Output,
		CacheRead:  u.CacheRead + other.CacheRead,
		CacheWrite: u.CacheWrite + other.CacheWrite,
		CostUSD:    u.CostUSD + other.CostUSD,
	}
}

// Total returns the token count that a budget limits.
func (u Usage) Total() int64 { return u.Input + u.Output + u.CacheRead + u.CacheWrite }

// GetCacheHitRate returns the fraction of the input tokens that were read from the prompt cache, or 0 if there are none.
func (u Usage) GetCacheHitRate() float64 {
	return float64(u.CacheRead) / float64(max(1, u.Input+u.CacheRead+u.CacheWrite))
}
