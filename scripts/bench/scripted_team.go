package main

import (
	"cmp"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"teams/internal/mockmodel"
	"teams/internal/testenv"
	"teams/team"
)

const leadName = team.DefaultLeadName

// briefPrefix precedes a member's name in the text by which the script identifies its requests.
const briefPrefix = "I-AM:"

var memberNamePattern = regexp.MustCompile(briefPrefix + `([a-z-]+)|You are ([a-z-]+), `)

func formatBrief(member string) string { return briefPrefix + member }

// identifyMember returns the name of the member that made request, or "". A fork's brief follows the lead's conversation.
func identifyMember(request mockmodel.Request) string {
	text := request.FirstText
	if _, brief, isFork := strings.Cut(request.Text[len(text):], briefPrefix); isFork {
		text = briefPrefix + brief
	}
	match := memberNamePattern.FindStringSubmatch(text)
	if match == nil {
		return ""
	}
	return match[1] + match[2]
}

// replyFunc produces one reply of a member's model.
type replyFunc func() mockmodel.Reply

func callTools(calls ...mockmodel.Call) replyFunc {
	return func() mockmodel.Reply { return mockmodel.ToolCallReply(calls...) }
}

func endTurn() mockmodel.Reply { return mockmodel.TextReply("ok") }

// trigger queues replies for member when a request of that member newly contains text.
type trigger struct {
	member, text string
	replies      []replyFunc
}

// scriptedTeam is a team of real Claude Code sessions with a scripted model. A member
// with no queued reply ends its turn.
type scriptedTeam struct {
	system
	env        *testenv.Env
	model      *mockmodel.Server
	leadPaneID string // the pane that runs the launch command
	launchedAt time.Time

	mu            sync.Mutex
	random        *rand.Rand
	modelLatency  time.Duration
	lastReplyAt   time.Time
	inFlightCount int // requests that have no reply yet
	triggers      []trigger
	replyQueues   map[string][]replyFunc // by member
	callSentAt    map[string]time.Time   // by call ID
	// fallbackScript, if set, replies for a teammate with no queued reply.
	fallbackScript func(member string, request mockmodel.Request) mockmodel.Reply
}

func newScriptedTeam(bench *runner, implementation system, randomStream int) *scriptedTeam {
	scripted := &scriptedTeam{
		system: implementation, env: bench.newEnv(), random: bench.newRandom(randomStream),
		replyQueues: map[string][]replyFunc{}, callSentAt: map[string]time.Time{},
	}
	scripted.model = bench.startModel(scripted.handleRequest)
	env := scripted.env
	env.UseClaude(scripted.model)
	// teams disables prompt suggestions, which would cost a native team one request per turn.
	env.WriteFile(env.Home+"/.claude/settings.json", `{"permissions":{"allow":["Bash(sleep *)"]},"promptSuggestionEnabled":false}`)
	if implementation.isNative {
		env.Setenv("CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS=1", "CLAUDE_CODE_ENABLE_TODO_TOOLS=1")
	}
	return scripted
}

// startIdleTeams returns an idle team for each of allSystems.
func startIdleTeams(bench *runner, teammates ...string) []*scriptedTeam {
	teams := make([]*scriptedTeam, len(allSystems))
	runConcurrently(bench, allSystems[:], func(index int, implementation system) {
		teams[index] = newScriptedTeam(bench, implementation, index)
		teams[index].startMembers(teammates...)
	})
	runConcurrently(bench, teams, func(_ int, scripted *scriptedTeam) { scripted.waitUntilIdle() })
	return teams
}

func (t *scriptedTeam) handleRequest(request mockmodel.Request) mockmodel.Reply {
	buildReply, latency := t.dequeueReply(request)
	reply := buildReply()
	time.Sleep(latency)

	t.mu.Lock()
	defer t.mu.Unlock()
	t.inFlightCount--
	t.lastReplyAt = time.Now()
	for _, call := range reply.Calls {
		t.callSentAt[call.ID] = t.lastReplyAt
	}
	return reply
}

// dequeueReply counts request as in flight, fires its triggers, and returns its reply and the model latency.
func (t *scriptedTeam) dequeueReply(request mockmodel.Request) (replyFunc, time.Duration) {
	member := identifyMember(request)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.inFlightCount++
	t.triggers = slices.DeleteFunc(t.triggers, func(candidate trigger) bool {
		matches := candidate.member == member && strings.Contains(request.NewText, candidate.text)
		if matches {
			t.replyQueues[member] = append(t.replyQueues[member], candidate.replies...)
		}
		return matches
	})
	if queue := t.replyQueues[member]; len(queue) > 0 {
		t.replyQueues[member] = queue[1:]
		return queue[0], t.modelLatency
	}
	if t.fallbackScript != nil && member != leadName {
		return func() mockmodel.Reply { return t.fallbackScript(member, request) }, t.modelLatency
	}
	return endTurn, t.modelLatency
}

// setModelLatency sets the delay before each later reply.
func (t *scriptedTeam) setModelLatency(latency time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.modelLatency = latency
}

// launchLead runs the command that starts the lead, in a new tmux session.
func (t *scriptedTeam) launchLead(flags ...string) {
	argv := []string{"teams", "up", "--name", teamName}
	if t.isNative {
		argv = []string{"claude"}
	}
	t.launchedAt = time.Now()
	t.leadPaneID = t.env.MustRun("tmux", slices.Concat([]string{"new-session", "-d", "-P", "-F", "#{pane_id}", "-x", "200", "-y", "50"},
		argv, flags, []string{"--permission-mode", "manual", "--teammate-mode", t.mode, formatBrief(leadName)})...)
}

// startMembers launches a lead that spawns teammates in its first reply. It returns the
// time of the last teammate's first request.
func (t *scriptedTeam) startMembers(teammates ...string) time.Time {
	if len(teammates) > 0 {
		t.addTrigger(leadName, formatBrief(leadName), callTools(t.buildSpawnCalls(teammates...)...))
	}
	t.launchLead()
	t.waitForText(leadName, "")
	return t.waitForFirstRequests(teammates...)
}

// waitForFirstRequests returns the time of the latest of members' first requests.
func (t *scriptedTeam) waitForFirstRequests(members ...string) (latest time.Time) {
	for _, member := range members {
		if receivedAt := t.waitForText(member, "").ReceivedAt; receivedAt.After(latest) {
			latest = receivedAt
		}
	}
	return latest
}

// addTrigger makes member give replies, one per request, once it receives text.
func (t *scriptedTeam) addTrigger(member, text string, replies ...replyFunc) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.triggers = append(t.triggers, trigger{member, text, replies})
}

// startTurn starts a turn of member with replies, and waits for its first request. The
// lead's turn starts with user input, and a teammate's with a message from the lead.
func (t *scriptedTeam) startTurn(member string, replies ...replyFunc) {
	marker := newMarker()
	t.addTrigger(member, marker, replies...)
	switch {
	case member != leadName:
		t.startTurn(leadName, callTools(t.buildSendCall(member, marker)))
	case t.isNative:
		t.env.MustRun("tmux", "send-keys", "-t", t.leadPaneID, "-l", marker)
		t.env.WaitUntil("the typed text to appear", func() bool { return strings.Contains(t.env.CapturePane(t.leadPaneID), marker) })
		t.env.MustRun("tmux", "send-keys", "-t", t.leadPaneID, "Enter")
	default:
		t.env.MustRun("teams", "send", leadName, marker)
	}
	t.waitForText(member, marker)
}

// delayReply delays buildReply until the other members are idle, plus a random jitter.
// Native teams poll, so their jitter spans a full second.
func (t *scriptedTeam) delayReply(buildReply replyFunc) replyFunc {
	maxJitter := 200 * time.Millisecond
	if t.isNative {
		maxJitter = time.Second
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	delay := 250*time.Millisecond + time.Duration(t.random.Int64N(int64(maxJitter)))
	return func() mockmodel.Reply {
		time.Sleep(delay)
		return buildReply()
	}
}

func (t *scriptedTeam) waitForRequest(description string, predicate func(mockmodel.Request) bool) mockmodel.Request {
	request, found := t.model.WaitForRequest(testenv.DefaultTimeout, predicate)
	if !found {
		t.env.T.Fatalf("%v: timed out waiting for a request %s\n%s", t.system, description, t.env.CapturePanes())
	}
	return request
}

// waitForText returns member's first request whose NewText contains text.
func (t *scriptedTeam) waitForText(member, text string) mockmodel.Request {
	return t.waitForRequest("from "+member+" that contains "+text, func(request mockmodel.Request) bool {
		return strings.Contains(request.NewText, text) && identifyMember(request) == member
	})
}

// waitForResult returns the first request that contains the result of call.
func (t *scriptedTeam) waitForResult(call mockmodel.Call) mockmodel.Request {
	return t.waitForRequest("with the result of "+call.Name, func(request mockmodel.Request) bool { return containsResult(request, call) })
}

// computeLatency returns the interval from the model sending call until observedAt.
func (t *scriptedTeam) computeLatency(call mockmodel.Call, observedAt time.Time) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	sentAt, found := t.callSentAt[call.ID]
	if !found {
		t.env.T.Fatalf("%v: the effect of %s was observed before the call was sent", t.system, call.Name)
	}
	return observedAt.Sub(sentAt)
}

// waitUntilIdle waits until no further request is expected.
func (t *scriptedTeam) waitUntilIdle() {
	if t.isNative {
		t.waitForInactivity(1200 * time.Millisecond)
	} else {
		t.waitForInactivity(300 * time.Millisecond)
	}
}

// waitForInactivity waits until no request has been in flight for duration.
func (t *scriptedTeam) waitForInactivity(duration time.Duration) {
	t.env.WaitUntil("the team to be idle", func() bool {
		t.mu.Lock()
		defer t.mu.Unlock()
		return t.inFlightCount == 0 && time.Since(cmp.Or(t.lastReplyAt, t.launchedAt)) > duration
	})
}
