package mockmodel

import (
	"slices"
	"sync"
	"time"
)

// The documented rules of Anthropic's prompt cache. Bytes of compact JSON stand in for tokens.
const (
	cacheReadPrice = 0.1
	// lookbackBlockCount is the number of positions, from each breakpoint backwards, that a lookup checks.
	lookbackBlockCount = 20
	minCachedBytes     = 4096
	bytesPerToken      = 4
)

// cacheTier is the lifetime and the write price of an entry.
type cacheTier struct {
	lifetime   time.Duration
	writePrice float64
}

func getCacheTier(ttl string) cacheTier {
	if ttl == "1h" {
		return cacheTier{time.Hour, 2}
	}
	return cacheTier{5 * time.Minute, 1.25}
}

// Bill is the input of one request, in bytes by how they are billed.
type Bill struct {
	ReceivedAt                             time.Time
	ReadBytes, WrittenBytes, UncachedBytes int
	// WeightedBytes is their price, in uncached bytes.
	WeightedBytes float64
}

type cacheEntry struct {
	usedAt   time.Time
	lifetime time.Duration
}

// promptCache is a model of the prompt cache.
type promptCache struct {
	mu      sync.Mutex
	entries map[prefixHash]cacheEntry
	bills   []Bill
}

// lookUp bills a request with prompt at now, and renews the entries that it reads.
func (c *promptCache) lookUp(prompt []promptBlock, now time.Time) Bill {
	c.mu.Lock()
	defer c.mu.Unlock()
	bill := Bill{ReceivedAt: now}
	for index, block := range prompt {
		if !block.isBreakpoint() {
			continue
		}
		for _, candidate := range prompt[max(0, index+1-lookbackBlockCount) : index+1] {
			if entry, found := c.entries[candidate.hash]; found && now.Sub(entry.usedAt) <= entry.lifetime {
				c.entries[candidate.hash] = cacheEntry{now, entry.lifetime}
				bill.ReadBytes = max(bill.ReadBytes, candidate.endOffset)
			}
		}
	}
	bill.WeightedBytes = float64(bill.ReadBytes) * cacheReadPrice
	for _, block := range prompt {
		newBytes := block.endOffset - bill.ReadBytes - bill.WrittenBytes
		bill.UncachedBytes = newBytes
		if block.isBreakpoint() && newBytes > 0 {
			bill.WrittenBytes += newBytes
			bill.WeightedBytes += float64(newBytes) * block.tier.writePrice
			bill.UncachedBytes = 0
		}
	}
	bill.WeightedBytes += float64(bill.UncachedBytes)
	return bill
}

// commit records bill and makes the entries of prompt readable. Call it when the response begins, at now.
func (c *promptCache) commit(prompt []promptBlock, bill Bill, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.bills = append(c.bills, bill)
	if c.entries == nil {
		c.entries = map[prefixHash]cacheEntry{}
	}
	for _, block := range prompt {
		if block.isBreakpoint() {
			c.entries[block.hash] = cacheEntry{now, block.tier.lifetime}
		}
	}
}

// EnablePromptCache makes the Messages API bill each later request against a prompt cache, and report
// usage from the bill in place of ReplyUsage's input counts.
func (s *Server) EnablePromptCache() { s.cache.Store(new(promptCache)) }

// ListBills returns the bill of each request that has been answered, including those that offer no tools.
func (s *Server) ListBills() []Bill {
	cache := s.cache.Load()
	cache.mu.Lock()
	defer cache.mu.Unlock()
	return slices.Clone(cache.bills)
}

// runBilledScript is runScript that also returns the usage to report.
func (s *Server) runBilledScript(request Request) (Reply, Usage, error) {
	cache := s.cache.Load()
	if cache == nil {
		return s.runScript(request), ReplyUsage, nil
	}
	prompt, err := parsePrompt(request.Body)
	if err != nil {
		return Reply{}, Usage{}, err
	}
	bill := cache.lookUp(prompt, request.ReceivedAt)
	request.Bill = bill
	reply := s.runScript(request)
	if !reply.isFailure() {
		cache.commit(prompt, bill, time.Now())
	}
	return reply, Usage{
		Input:      int64(bill.UncachedBytes / bytesPerToken),
		Output:     ReplyUsage.Output,
		CacheRead:  int64(bill.ReadBytes / bytesPerToken),
		CacheWrite: int64(bill.WrittenBytes / bytesPerToken),
	}, nil
}
