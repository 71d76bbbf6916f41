package dashboard

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"teams/internal/identity"
	"teams/internal/testenv"
	"teams/team"
	"teams/team/store"
)

func TestRefreshPublishesNoNotification(t *testing.T) {
	fixture := newTeamFixture(t, team.Hooks{}, "boss")
	fixture.createTasks(team.TaskSpec{Subject: "One"})
	fixture.reportWarning("a notice")
	subscription, err := fixture.service.Store().Subscribe(store.TopicAll)
	fixture.RequireNoError(err)
	defer subscription.Close()
	isNotifiedWithin := func(timeout time.Duration) bool {
		select {
		case <-subscription.C:
			return true
		case <-time.After(timeout):
			return false
		}
	}
	source, err := newDataSource(t.Context(), fixture.service, identity.User())
	fixture.RequireNoError(err)
	fixture.RequireNoError(source.refresh(t.Context()))
	if isNotifiedWithin(200 * time.Millisecond) {
		t.Error("refresh published a notification")
	}
	fixture.sendMessage("boss", team.User, "Hello")
	if !isNotifiedWithin(testenv.DefaultTimeout) {
		t.Error("a message published no notification")
	}
}

func TestDataSourceReadsOnlyJournalTailAndEachTaskOnce(t *testing.T) {
	fixture := newTeamFixture(t, team.Hooks{}, "boss")
	fixture.createTasks(team.TaskSpec{Subject: "One"})
	fixture.sendMessage("boss", team.User, "Before the tail")
	journalPath := filepath.Join(fixture.service.Store().Dir(), "journal.jsonl")
	event := `{"kind":"member.state","member":"boss","state":"idle"}` + "\n"
	journal := fixture.ReadFile(journalPath) + strings.Repeat(event, journalTailBytes/len(event)+1)
	fixture.RequireNoError(os.WriteFile(journalPath, []byte(journal), 0o600))
	source, err := newDataSource(t.Context(), fixture.service, identity.User())
	fixture.RequireNoError(err)
	firstTask := source.taskNodes[0].Task
	fixture.createTasks(team.TaskSpec{Subject: "Two"})
	fixture.RequireNoError(source.refresh(t.Context()))
	if len(source.recentEvents) != 0 || len(source.taskNodes) != 2 || source.taskNodes[0].Task != firstTask {
		t.Errorf("events %v, tasks %v", source.recentEvents, source.taskNodes)
	}
}
