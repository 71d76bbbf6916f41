package main

import (
	"bufio"
	"encoding/json/v2"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"time"

	"teams/internal/mockmodel"
	"teams/internal/numfmt"
	"teams/internal/testenv"
	"teams/team"
)

// teamSize is the size of a team and of its history.
type teamSize struct {
	name                                           string
	memberCount, taskCount, inboxCount, eventCount int
}

func listTeamSizes(quick bool) []teamSize {
	eventCount := 100_000
	if quick {
		eventCount /= 10
	}
	return []teamSize{{"typical", 5, 300, 90, eventCount}, {"large", 50, 3000, 900, 10 * eventCount}}
}

func (s teamSize) String() string {
	return fmt.Sprintf("%s, %s, %s in one inbox and %s in the journal",
		numfmt.Pluralize(s.memberCount, "member"), numfmt.Pluralize(s.taskCount, "task"),
		numfmt.Pluralize(s.inboxCount, "message"), numfmt.Pluralize(s.eventCount, "event"))
}

// fixture is a team in tmux whose members run sleep. A third of its tasks are completed,
// and m1 has the long inbox.
type fixture struct {
	*testenv.Env
	teamSize
	random   *rand.Rand
	teamPath string
}

func newFixture(bench *runner, size teamSize, hooks map[string][]string) *fixture {
	f := &fixture{Env: bench.newEnv(), teamSize: size, random: bench.newRandom(size.taskCount)}
	f.UseClaude(bench.startModel(func(mockmodel.Request) mockmodel.Reply { return endTurn() }))
	file := newSleepingTeam(size.memberCount)
	file.Hooks = hooks
	file.Tasks = f.generateTasks()
	f.teamPath = file.writeFile(f.Env)
	f.MustRun("teams", "up", "-f", f.teamPath, "--teammate-mode", "tmux", "--detach", "--max-members", "64", "--permission-mode", "manual")
	f.completeTasks(size.taskCount / 3)
	f.fillJournal()
	f.fillInbox("m1")
	f.MustRun("sync", "-f", f.Root) // the first samples would otherwise wait for these writes to reach the disk
	return f
}

// generateTasks returns tasks that each depend on up to two earlier ones.
func (f *fixture) generateTasks() []taskSpec {
	var tasks []taskSpec
	for index := range f.taskCount {
		task := taskSpec{Key: strconv.Itoa(index + 1), Subject: fmt.Sprint("Part ", index+1), Description: f.generateText()}
		for range min(index, f.random.IntN(3)) {
			task.After = append(task.After, strconv.Itoa(1+f.random.IntN(index)))
		}
		task.After = slices.Compact(task.After)
		tasks = append(tasks, task)
	}
	return tasks
}

// completeTasks completes the first count tasks. One MCP session is faster than a process for each.
func (f *fixture) completeTasks(count int) {
	client := startMCPClient(withMemberIdentity(f.Env, leadName))
	defer client.close()
	for index := range count {
		client.callTool(teamsInTmux.buildCompleteCall(strconv.Itoa(index+1), f.generateText()))
	}
}

// generateText returns text of exponentially distributed length, with a mean of 400 bytes.
func (f *fixture) generateText() string {
	return generateText(f.random, int(f.random.ExpFloat64()*400))
}

func (f *fixture) pickTeammate() string { return fmt.Sprint("m", 1+f.random.IntN(f.memberCount-1)) }

func (f *fixture) pickTaskID() string { return strconv.Itoa(1 + f.random.IntN(f.taskCount)) }

func (f *fixture) fillInbox(member string) {
	messages := make([]team.Message, f.inboxCount)
	timestamp := time.Now().UTC().Format(time.RFC3339)
	for index := range messages {
		messages[index] = team.Message{From: f.pickTeammate(), Text: f.generateText(), ID: newMarker(), Timestamp: timestamp}
	}
	tempPath := f.Root + "/inbox.json"
	writeJSON(f.Env, tempPath, messages)
	f.RequireNoError(os.Rename(tempPath, getInboxPath(f.Env, member)))
}

// fillJournal appends eventCount events, in which messages are sent and all are delivered.
func (f *fixture) fillJournal() {
	file, err := os.OpenFile(getTeamDir(f.Env)+"/journal.jsonl", os.O_WRONLY|os.O_APPEND, 0)
	f.RequireNoError(err)
	defer file.Close()
	writer := bufio.NewWriterSize(file, 1<<20)
	for writtenCount := 0; writtenCount < f.eventCount; {
		recipient := f.pickTeammate()
		message := team.Message{From: f.pickTeammate(), Text: generateText(f.random, f.random.IntN(200)), ID: strconv.Itoa(writtenCount)}
		for _, event := range []team.Event{
			{Kind: team.MessageSent, By: message.From, Member: recipient, Message: &message},
			{Kind: team.StateChanged, By: recipient, Member: recipient, State: team.Idle},
			{Kind: team.MessageDelivered, By: recipient, Member: recipient, IDs: []string{message.ID}},
			{Kind: team.StateChanged, By: recipient, Member: recipient, State: team.Working},
		} {
			event.At = time.Now().UTC()
			f.RequireNoError(json.MarshalWrite(writer, event))
			f.RequireNoError(writer.WriteByte('\n'))
			writtenCount++
		}
	}
	f.RequireNoError(writer.Flush())
}

// claudeMemberName is the member that spawnClaude starts.
const claudeMemberName = "agent"

// spawnClaude starts a real Claude Code that claims no task, and waits until it is idle.
func (f *fixture) spawnClaude() {
	f.MustRun("teams", "spawn", claudeMemberName, "Wait.", "--claim=false")
	waitUntilIdle(f.Env, claudeMemberName)
}
