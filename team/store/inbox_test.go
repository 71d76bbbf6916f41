package store_test

import (
	"encoding/json/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"teams/internal/errkind"
	"teams/internal/teamtest"
	"teams/team"
	"teams/team/store"
)

func send(t *testing.T, teamStore *store.Store, owner, text string) error {
	_, errs := teamStore.AppendToInboxes(t.Context(), []string{owner}, team.Message{From: team.User, Text: text})
	return errs[0]
}

func listTexts(t *testing.T, teamStore *store.Store, owner string) string {
	t.Helper()
	messages, err := teamStore.Inbox(owner).ListPending(t.Context())
	teamtest.RequireNoError(t, err)
	var texts []string
	for _, message := range messages {
		texts = append(texts, message.Text)
	}
	return strings.Join(texts, ",")
}

func TestFullInboxStillAcceptsANotice(t *testing.T) {
	teamStore := createTeam(t).Store
	entry := `{"from":"x","text":"y"}`
	teamtest.WriteOldFile(t, teamStore.InboxDir()+"/ann.json", "["+strings.Repeat(entry+",", team.MaxInboxMessages-1)+entry+"]")
	teamtest.RequireError(t, send(t, teamStore, "ann", "One more"), errkind.Usage, "its inbox is full")
	teamtest.RequireNoError(t, teamStore.Inbox("ann").AppendNotice(t.Context(), team.Message{Text: "A notice"}))
}

func TestCountIgnoresReadEntries(t *testing.T) {
	teamStore := createTeam(t).Store
	for _, padding := range []string{"", strings.Repeat("x", 50_000)} {
		teamtest.WriteOldFile(t, teamStore.InboxDir()+"/ann.json",
			`[{"from":"x","text":"`+padding+`","read": true}, {"from" : "x","text":"b","quiet":true}, {"text":"c","extra":{"from":1}}]`)
		counts, err := teamStore.Inbox("ann").Count(t.Context())
		teamtest.RequireNoError(t, err)
		teamtest.RequireEqual(t, counts, team.InboxCounts{Unread: 2, Waking: 1})
	}
}

func TestSendToALargeInboxAllocatesInProportionToTheMessage(t *testing.T) {
	teamStore := createTeam(t).Store
	const messageCount, messageBytes = 40, 100_000
	for range messageCount {
		teamtest.RequireNoError(t, send(t, teamStore, "ann", strings.Repeat("x", messageBytes)))
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	teamtest.RequireNoError(t, send(t, teamStore, "ann", "Small"))
	counts, err := teamStore.Inbox("ann").Count(t.Context())
	runtime.ReadMemStats(&after)
	teamtest.RequireNoError(t, err)
	teamtest.RequireEqual(t, counts.Unread, messageCount+1)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > messageCount*messageBytes/10 {
		t.Errorf("the send allocated %d bytes", allocated)
	}
	data, err := os.ReadFile(teamStore.InboxDir() + "/ann.json")
	teamtest.RequireNoError(t, err)
	var messages []team.Message
	teamtest.RequireNoError(t, json.Unmarshal(data, &messages))
	teamtest.RequireEqual(t, messages[messageCount].Text, "Small")
}

func TestPartialAppendLosesNoMessageEvenWithoutTheJournal(t *testing.T) {
	teamStore := createTeam(t).Store
	teamtest.RequireNoError(t, send(t, teamStore, "ann", "Stored"))
	data, err := os.ReadFile(teamStore.InboxDir() + "/ann.json")
	teamtest.RequireNoError(t, err)
	teamtest.WriteOldFile(t, teamStore.InboxDir()+"/ann.json", strings.TrimSuffix(string(data), "]\n")+",\n{\"from\":\"hu")
	teamtest.RequireNoError(t, os.Remove(teamStore.Dir()+"/journal.jsonl"))
	teamtest.RequireEqual(t, listTexts(t, teamStore, "ann"), "Stored")
	teamtest.RequireContains(t, listTexts(t, teamStore, team.User), "ann.json.damaged-")
}

func TestPartialJournalLineLosesNoOtherEvent(t *testing.T) {
	teamStore := createTeam(t).Store
	teamtest.WriteOldFile(t, teamStore.Dir()+"/journal.jsonl", `{"at":"2027-01-01T00:00:00Z","kind":"mess`)
	teamtest.RequireNoError(t, send(t, teamStore, "ann", "Whole"))
	teamtest.RequireNoError(t, os.RemoveAll(teamStore.InboxDir()))
	teamtest.RequireEqual(t, listTexts(t, teamStore, "ann"), "Whole")
}

// Any text arrives unchanged and in order, even if the inbox is truncated meanwhile.
func TestInboxProperties(t *testing.T) {
	teamtest.CheckProperty(t, func(generator *rapid.T) {
		teamStore := createTeam(t).Store
		inbox, path := teamStore.Inbox("ann"), teamStore.InboxDir()+"/ann.json"
		var expected []string
		generator.Repeat(map[string]func(*rapid.T){
			"send": func(generator *rapid.T) {
				text := strings.Repeat("x", rapid.SampledFrom([]int{1, 6000}).Draw(generator, "padding")) + rapid.String().Draw(generator, "text")
				teamtest.RequireNoError(t, send(t, teamStore, "ann", text))
				expected = append(expected, text)
			},
			"truncate": func(generator *rapid.T) {
				data, err := os.ReadFile(path)
				teamtest.RequireNoError(t, err)
				if len(data) > len("[]\n") {
					teamtest.WriteOldFile(t, path, string(data[:rapid.IntRange(0, len(data)-2).Draw(generator, "size")]))
				}
			},
			"acknowledge": func(generator *rapid.T) {
				messages, err := inbox.ListPending(t.Context())
				teamtest.RequireNoError(t, err)
				if !slices.EqualFunc(messages, expected, func(message team.Message, text string) bool { return message.Text == text }) {
					generator.Fatalf("got %v, expected %q", messages, expected)
				}
				count := rapid.IntRange(0, len(messages)).Draw(generator, "count")
				teamtest.RequireNoError(t, inbox.Ack(t.Context(), messages[:count]))
				expected = expected[count:]
			},
		})
	})
}
