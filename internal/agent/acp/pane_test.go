package acp

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	tea "charm.land/bubbletea/v2"

	"teams/internal/agent"
	"teams/internal/permission"
	"teams/team"
)

// recordActions passes messages to a new inputModel, and returns it with the actions that it ran.
func recordActions(messages ...tea.Msg) (*inputModel, []string) {
	var actions []string
	model := &inputModel{
		label:     labelIdle,
		submit:    func(displayedLine, text string) { actions = append(actions, displayedLine+" => "+text) },
		interrupt: func() { actions = append(actions, "interrupt") },
		exit:      func() { actions = append(actions, "exit") },
	}
	for _, message := range messages {
		_, command := model.Update(message)
		if command != nil {
			command()
		}
	}
	return model, actions
}

func pressKey(code rune) tea.Msg    { return tea.KeyPressMsg{Code: code} }
func pressCtrl(code rune) tea.Msg   { return tea.KeyPressMsg{Code: code, Mod: tea.ModCtrl} }
func pasteText(text string) tea.Msg { return tea.PasteMsg{Content: text} }

func TestInputActions(t *testing.T) {
	enter := pressKey(tea.KeyEnter)
	for name, testCase := range map[string]struct {
		messages []tea.Msg
		expected []string
	}{
		"paste and cursor movement": {
			[]tea.Msg{tea.KeyPressMsg{Code: 'a', Text: "a"}, pressKey(tea.KeyLeft), pasteText("y\rrm"), pasteText("short"), enter},
			[]string{"[paste 1]shorta => y\nrmshorta"},
		},
		"Esc keeps the draft":     {[]tea.Msg{pasteText("a"), pressKey(tea.KeyEscape), enter}, []string{"interrupt", "a => a"}},
		"Ctrl+C clears the draft": {[]tea.Msg{pasteText("a"), pressCtrl('c'), enter}, []string{"interrupt"}},
		"Ctrl+D exits only on an empty line": {
			[]tea.Msg{pasteText("ab"), pressCtrl('a'), pressCtrl('d'), enter, pressCtrl('d')},
			[]string{"b => b", "exit"},
		},
		"history restores the draft": {
			[]tea.Msg{
				pasteText("a b"), enter, pressKey(tea.KeyUp), pressCtrl('w'), enter,
				pasteText("c"), pressKey(tea.KeyUp), pressKey(tea.KeyDown), enter,
			},
			[]string{"a b => a b", "a => a", "c => c"},
		},
	} {
		if _, actual := recordActions(testCase.messages...); !slices.Equal(actual, testCase.expected) {
			t.Errorf("%s: got %q, expected %q", name, actual, testCase.expected)
		}
	}
}

func TestViewWrapsAndScrollsToCursor(t *testing.T) {
	model, _ := recordActions(tea.WindowSizeMsg{Width: 5, Height: 2}, pasteText("abcdefg世界"), pressKey(tea.KeyLeft))
	view := model.View()
	if view.Content != "defg\n世界 " || view.Cursor.X != 2 || view.Cursor.Y != 1 {
		t.Errorf("got %q with the cursor at %v", view.Content, view.Cursor.Position)
	}
}

func TestTranscriptEscapesControlCharacters(t *testing.T) {
	var output strings.Builder
	headlessPane := &pane{logOutput: &output}
	headlessPane.streamResponse("one\x1b[2J\n? t")
	headlessPane.streamResponse("wo")
	headlessPane.printToolCall("ls\x07")
	if expected := "  one\\x1b[2J\n  ? two\n* ls\\x07\n"; output.String() != expected {
		t.Errorf("got %q, expected %q", output.String(), expected)
	}
}

// blockingSupervisor never responds to an approval request, and records denials.
type blockingSupervisor struct {
	agent.Supervisor
	deniedKeys []string
}

func (*blockingSupervisor) RequestApproval(ctx context.Context, _ team.ApprovalRequest) (team.ApprovalResponse, error) {
	<-ctx.Done()
	return team.ApprovalResponse{}, ctx.Err()
}

func (supervisor *blockingSupervisor) RecordDenial(key string) {
	supervisor.deniedKeys = append(supervisor.deniedKeys, key)
}

func TestDenialInPaneAnswersApprovalRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		supervisor := &blockingSupervisor{}
		approver := &paneApprover{Supervisor: supervisor, pane: &pane{logOutput: t.Output()}}
		go func() {
			synctest.Wait()
			if approver.pane.tryAnswerApproval("yes please") {
				t.Error("a sentence that starts with yes answered the request")
			}
			approver.pane.tryAnswerApproval("n too risky")
		}()
		authorizer := permission.Authorizer{Supervisor: approver}
		response, err := authorizer.RequestApproval(t.Context(), team.ApprovalRequest{Text: "rm a", CallKey: "shell rm a"})
		if err != nil || response.Allow || response.Comment != "too risky" || !slices.Equal(supervisor.deniedKeys, []string{"shell rm a"}) {
			t.Errorf("got %+v, %v, with denials %q", response, err, supervisor.deniedKeys)
		}
	})
}
