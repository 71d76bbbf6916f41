package service_test

import (
	"context"
	"strings"
	"testing"

	"teams/internal/errkind"
	"teams/team"
)

func TestPausedTeamIsNotQuiescentAndHoldsClaims(t *testing.T) {
	f := newFixture(t)
	f.addTasks(team.TaskSpec{Subject: "Parse"})
	if _, err := f.SetPaused(t.Context(), ann, true); errkind.KindOf(err) != errkind.Denied {
		t.Fatalf("a member's pause: got %v, expected a denial", err)
	}
	if isChanged, err := f.SetPaused(t.Context(), user, true); !isChanged || err != nil {
		t.Fatalf("pause: got %v and %v, expected a change", isChanged, err)
	}
	roster, err := f.Store().ReadRoster()
	if err != nil {
		t.Fatal(err)
	}
	if quiescence, err := f.DetectQuiescence(t.Context(), system, roster); quiescence != nil || err != nil {
		t.Errorf("quiescence: got %+v and %v, expected none", quiescence, err)
	}
	expiredCtx, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	if _, err := f.ClaimTask(expiredCtx, ann, ""); errkind.KindOf(err) != errkind.Timeout {
		t.Errorf("a claim during the pause: got %v, expected a timeout", err)
	}
	if _, err := f.SetPaused(t.Context(), user, false); err != nil {
		t.Fatal(err)
	}
	f.claim(ann, "1")
}

func TestAnswerIsNotRepeated(t *testing.T) {
	f := newFixture(t)
	answerWith := func(question team.Message, answer team.Answer, expected string) {
		t.Helper()
		if err := f.AnswerUser(t.Context(), ann, []team.Message{question}, answer); err != nil {
			t.Fatal(err)
		}
		if actual := f.readInbox(user); (actual == "") != (expected == "") || !strings.Contains(actual, expected) {
			t.Errorf("the user's inbox after %+v: got %q, expected %q", answer, actual, expected)
		}
	}
	answerWith(team.Message{}, team.Answer{Text: "ok"}, "")
	answerWith(team.Message{}, team.Answer{Text: "Done."}, "Done.")
	answerWith(team.Message{AwaitsReply: true}, team.Answer{AbsenceReason: "it was interrupted"}, "ann did not answer: it was interrupted")
	if _, err := f.SendMessage(t.Context(), ann, team.User, "Quicksort."); err != nil {
		t.Fatal(err)
	}
	f.readInbox(user)
	answerWith(team.Message{AwaitsReply: true}, team.Answer{Text: "Quicksort."}, "")
}
