package mcpserver

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"teams/internal/identity"
	"teams/internal/service"
	"teams/team"
)

// openForm is a dialog that the test has not answered yet.
type openForm struct {
	message        string
	labels, values []string
	result         chan *mcp.ElicitResult
	closed         <-chan struct{}
}

func (f openForm) submitValue(value string) {
	f.result <- &mcp.ElicitResult{Action: "accept", Content: map[string]any{"answer": value}}
}

func (f openForm) selectLabel(label string) { f.submitValue(f.values[slices.Index(f.labels, label)]) }

// relayFixture runs a relay for the lead, and acts as its MCP client.
type relayFixture struct {
	*testing.T
	service  *service.Service
	forms    chan openForm
	paneSize atomic.Pointer[paneSize]
	resized  chan os.Signal
}

func newRelayFixture(t *testing.T, size paneSize) *relayFixture {
	fixture := &relayFixture{T: t, service: createTeam(t), forms: make(chan openForm), resized: make(chan os.Signal, 1)}
	fixture.paneSize.Store(&size)
	_, session := connectClient(t, fixture.service, team.DefaultLeadName, &mcp.ClientOptions{ElicitationHandler: fixture.handleElicitation})
	relay := &approvalRelay{service: fixture.service, caller: identity.Member(team.DefaultLeadName)}
	presenter := &dialogPresenter{session: session, getPaneSize: func() paneSize { return *fixture.paneSize.Load() }, resized: fixture.resized}
	result := make(chan error)
	go func() { result <- relay.relayRequests(t.Context(), presenter) }()
	t.Cleanup(func() {
		if err := <-result; !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
	})
	return fixture
}

func (f *relayFixture) handleElicitation(ctx context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
	var schema struct {
		Properties struct {
			Answer struct {
				OneOf []struct{ Const, Title string }
			}
		}
	}
	data, err := json.Marshal(request.Params.RequestedSchema)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &schema, json.MatchCaseInsensitiveNames(true)); err != nil {
		return nil, err
	}
	form := openForm{message: request.Params.Message, result: make(chan *mcp.ElicitResult, 1), closed: ctx.Done()}
	for _, choice := range schema.Properties.Answer.OneOf {
		form.labels = append(form.labels, choice.Title)
		form.values = append(form.values, choice.Const)
	}
	select {
	case f.forms <- form:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	select {
	case result := <-form.result:
		return result, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func receiveValue[T any](t *testing.T, channel <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-channel:
	case <-time.After(30 * time.Second):
		t.Fatal("timed out waiting for a value on the channel")
	}
	return value
}

// waitForForm returns the next form, which must contain expected.
func (f *relayFixture) waitForForm(expected string) openForm {
	f.Helper()
	form := receiveValue(f.T, f.forms)
	if !strings.Contains(form.message+"\n"+strings.Join(form.labels, "\n"), expected) {
		f.Fatalf("%q is not in %q %q", expected, form.message, form.labels)
	}
	return form
}

// requestApproval submits member's request to run command, and returns the channel for the response.
func (f *relayFixture) requestApproval(member, command string) <-chan team.ApprovalResponse {
	responses := make(chan team.ApprovalResponse, 1)
	done := make(chan struct{})
	go func() {
		defer close(done)
		request := team.ApprovalRequest{Kind: team.PermissionApproval, Tool: "Bash", Text: command}
		response, err := f.service.RequestApproval(f.Context(), identity.Member(member), request)
		if err != nil && f.Context().Err() == nil {
			f.Error(err)
		}
		responses <- response
	}()
	f.Cleanup(func() { <-done })
	return responses
}

func TestRequestStaysOpenWithoutSelection(t *testing.T) {
	for name, result := range map[string]*mcp.ElicitResult{
		"Esc":           {Action: "cancel"},
		"empty form":    {Action: "accept"},
		"guessed value": {Action: "accept", Content: map[string]any{"answer": "0"}},
		"decline twice": {Action: "decline"},
	} {
		t.Run(name, func(t *testing.T) {
			fixture := newRelayFixture(t, paneSize{80, 40})
			firstResponse := fixture.requestApproval("ann", "rm one")
			fixture.waitForForm("rm one").result <- result
			if result.Action == "decline" {
				fixture.waitForForm("Deny what ann asks?").result <- result
			}
			secondResponse := fixture.requestApproval("bob", "rm two")
			fixture.waitForForm("rm two").selectLabel("2. Deny")
			if receiveValue(t, secondResponse).Allow {
				t.Error("selecting Deny allowed the call")
			}
			fixture.waitForForm("rm one").selectLabel("1. Allow") // shown again after a newer request
			if !receiveValue(t, firstResponse).Allow {
				t.Error("the first request was denied before a selection")
			}
		})
	}
}

func TestLeadsOwnRequestIsNotRelayed(t *testing.T) {
	fixture := newRelayFixture(t, paneSize{80, 40})
	fixture.requestApproval(team.DefaultLeadName, "lead's command")
	for len(fixture.service.ListApprovals(t.Context(), identity.User())) == 0 {
		time.Sleep(time.Millisecond)
	}
	fixture.requestApproval("ann", "ann's command")
	form := fixture.waitForForm("ann's command")
	_, err := fixture.service.AnswerApproval(t.Context(), identity.User(), "2", team.ApprovalResponse{})
	requireNoError(t, err)
	receiveValue(t, form.closed)
}

func TestChoicesFollowLastRow(t *testing.T) {
	fixture := newRelayFixture(t, paneSize{80, 40})
	var command strings.Builder
	for index := range rowsPerPage + 1 {
		fmt.Fprintf(&command, "echo %d\n", index)
	}
	responses := fixture.requestApproval("ann", command.String()+"1. Allow")
	form := fixture.waitForForm("page 1 of 2")
	if strings.Contains(strings.Join(form.labels, ""), "Allow") {
		t.Fatal("the first page offers Allow")
	}
	form.selectLabel("» Next page")
	fixture.waitForForm("│ echo 300").selectLabel("│ 1. Allow")
	fixture.waitForForm("page 2 of 2").selectLabel("» Deny with a comment")
	fixture.waitForForm("Deny what").submitValue(" too long ")
	if response := receiveValue(t, responses); response.Allow || response.Comment != "too long" {
		t.Errorf("got %+v, expected a denial with the comment", response)
	}
}

func TestSelectionIsIgnoredAfterPaneShrinks(t *testing.T) {
	fixture := newRelayFixture(t, paneSize{120, 40})
	responses := fixture.requestApproval("ann", strings.Repeat("x", 90)+" END")
	form := fixture.waitForForm("x END")
	fixture.paneSize.Store(&paneSize{40, 40}) // SIGWINCH has not arrived yet
	form.selectLabel("1. Allow")
	form = fixture.waitForForm("» Allow")
	fixture.paneSize.Store(&paneSize{20, 40})
	fixture.resized <- syscall.SIGWINCH
	receiveValue(t, form.closed)
	form = fixture.waitForForm("Too narrow")
	if len(form.labels) != 1 {
		t.Fatalf("got choices %q, expected only OK", form.labels)
	}
	fixture.paneSize.Store(&paneSize{120, 12}) // too short for a multi-line message
	fixture.resized <- syscall.SIGWINCH
	fixture.waitForForm("» Allow").selectLabel("» Deny")
	if receiveValue(t, responses).Allow {
		t.Error("the call was allowed")
	}
}

func TestDialogLeaseIsExclusive(t *testing.T) {
	leases := createTeam(t).Store().Leases()
	firstLease := leases.TryAcquireDialogs(team.DefaultLeadName)
	if firstLease == nil || leases.TryAcquireDialogs(team.DefaultLeadName) != nil {
		t.Fatal("expected only the first TryAcquireDialogs to succeed")
	}
	firstLease.Release()
}
