package mockmodel

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestPromptCacheRules(t *testing.T) {
	buildPrompt := func(model string, messageCount int) []promptBlock {
		body := fmt.Sprintf(`{"model":%q,"tools":[{"name":"Read"},{"name":"Agent","defer_loading":true}],
			"system":[{"text":"%s %d"},{"text":%q,"cache_control":{}}],"messages":[%s{"role":"user","content":[{"text":"x","cache_control":{}}]}]}`,
			model, billingHeaderPrefix, messageCount, strings.Repeat("s", 5000),
			strings.Repeat(`{"role":"user","content":[{"text":"x"}]},`, messageCount))
		prompt, err := parsePrompt([]byte(body))
		if err != nil {
			t.Fatal(err)
		}
		return prompt
	}
	const systemBytes, messageBytes = len(`{"name":"Read"}{"text":""}`) + 5000, len(`{"text":"x"}`)
	var cache promptCache
	start := time.Now()
	first := buildPrompt("a", 0)
	bill := cache.lookUp(first, start)
	if concurrent := cache.lookUp(first, start); concurrent != bill || bill.WeightedBytes != 1.25*float64(systemBytes+messageBytes) {
		t.Errorf("got %+v and %+v, expected both to pay for the write before a response has begun", bill, concurrent)
	}
	cache.commit(first, bill, start)
	for _, testCase := range []struct {
		name              string
		prompt            []promptBlock
		delay             time.Duration
		expectedReadBytes int
	}{
		{"within the lookback", buildPrompt("a", 19), 4 * time.Minute, systemBytes + messageBytes},
		{"renewed, and beyond the lookback", buildPrompt("a", 20), 8 * time.Minute, systemBytes},
		{"another model", buildPrompt("b", 0), 8 * time.Minute, 0},
		{"expired", first, 14 * time.Minute, 0},
	} {
		if actual := cache.lookUp(testCase.prompt, start.Add(testCase.delay)).ReadBytes; actual != testCase.expectedReadBytes {
			t.Errorf("%s: got %d read bytes, expected %d", testCase.name, actual, testCase.expectedReadBytes)
		}
	}
}
