package e2e_test

import (
	"strings"
	"testing"

	"teams/internal/testenv"
)

func TestConversationWithUser(t *testing.T) {
	const peerNotice = "not typed by your user"
	for _, mode := range []string{"tmux", "headless"} {
		t.Run(mode, func(t *testing.T) {
			f, ann := startActivityTeam(t, "claude", mode)
			result := make(chan testenv.Result, 1)
			question := "Which algorithm? " + ann.newTrigger()
			go func() { result <- f.Run("teams", "send", "ann", "--wait", question) }()
			request := ann.waitForRequest()
			f.assertContains(request.Text, question, "You are ann")
			if isRelayed := strings.Contains(request.NewText, peerNotice); isRelayed != (mode == "tmux") {
				t.Fatalf("the user's message is relayed: got %v in mode %s", isRelayed, mode)
			}
			ann.endTurn("Quicksort.")
			if actual := <-result; actual.ExitCode != 0 || actual.Stdout != "Quicksort.\n" {
				t.Fatalf("send --wait: got %+v, expected the answer", actual)
			}

			ann.startTurn()
			ann.endTurn("Mergesort.")
			f.WaitUntil("the answer in the user's inbox", func() bool { return f.Run("teams", "inbox").Stdout == "ann: Mergesort.\n" })
			f.assertExitCode(f.asMember("team-lead").Run("teams", "inbox"), 5)

			f.asMember("team-lead").MustRun("teams", "send", "ann", "First line "+ann.newTrigger()+"\nSecond line")
			f.assertContains(ann.waitForRequest().NewText, peerNotice, "Second line")
			ann.endTurnAndWait()
			if mode == "tmux" {
				f.WaitUntil("a row with the sender", func() bool { return strings.Contains(f.CapturePanes(), "Message from @team-lead: First line") })
				if screen := f.CapturePanes(); strings.Contains(screen, "<teams-") || strings.Contains(screen, "Second line") {
					t.Fatalf("expected one row for each delivery:\n%s", screen)
				}
			}
		})
	}
}
