package permission

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"teams/internal/agent"
	"teams/team"
)

// fakeBroker has another member's lease on files named "leased" and a recorded denial of
// "rm x". It denies every approval request with the comment "asked", or returns requestErr.
type fakeBroker struct {
	agent.PermissionBroker
	requestErr error
	allowRules []string
}

func (fakeBroker) WasDenied(callKey string) bool {
	return callKey == agent.BuildCallKey(agent.Shell, "rm x")
}

func (b fakeBroker) ListAllowRules() []string { return b.allowRules }

func (fakeBroker) AcquireFileLease(path string) error {
	if filepath.Base(path) == "leased" {
		return errors.New("leased by another member")
	}
	return nil
}

func (b fakeBroker) RequestApproval(context.Context, team.ApprovalRequest) (team.ApprovalResponse, error) {
	return team.ApprovalResponse{Comment: "asked"}, b.requestErr
}

func TestAuthorize(t *testing.T) {
	directory := t.TempDir()
	symlinks := map[string]string{"outside": t.TempDir(), "dangling": "/nonexistent/file", "dangling-inside": "missing", "loop": "loop/a"}
	for name, target := range symlinks {
		if err := os.Symlink(target, filepath.Join(directory, name)); err != nil {
			t.Fatal(err)
		}
	}
	newEdit := func(names ...string) Call {
		var paths []string
		for _, name := range names {
			paths = append(paths, directory+"/"+name)
		}
		return NewEditCall("edit", "", paths)
	}
	allowedByRule := NewShellCall("shell", "rm  x")
	allowedByRule.Allowed = true
	granted := allowedByRule
	granted.Granted = true
	const allowed = ""
	authorizer := Authorizer{Supervisor: fakeBroker{}, Member: team.Member{Dir: directory}}
	for _, test := range []struct {
		mode            team.PermissionMode
		call            Call
		expectedComment string
	}{
		{"", newEdit("a"), "asked"},
		{team.Manual, NewShellCall("shell", "ls"), "asked"},
		{team.Manual, allowedByRule, "asked"},
		{team.Manual, granted, allowed},
		{team.DontAsk, newEdit("a"), "never requested"},
		{team.DontAsk, allowedByRule, "never requested"},
		{team.Plan, newEdit("a"), "plan is approved"},
		{team.AcceptEdits, newEdit("a", "new/directory/b"), allowed},
		{team.AcceptEdits, NewShellCall("shell", "ls"), "asked"},
		{team.AcceptEdits, newEdit(), "asked"},
		{team.AcceptEdits, newEdit("a", "../b"), "asked"},
		{team.AcceptEdits, newEdit("outside/b"), "asked"},
		{team.AcceptEdits, newEdit("outside/../b"), "asked"},
		{team.AcceptEdits, newEdit("dangling"), "asked"},
		{team.AcceptEdits, newEdit("dangling-inside"), "asked"},
		{team.AcceptEdits, newEdit("dangling-inside/b"), "asked"},
		{team.AcceptEdits, newEdit("loop"), "asked"},
		{team.AcceptEdits, NewEditCall("edit", "", []string{"relative"}), "asked"},
		{team.Auto, newEdit("sub/.git/hooks/pre-commit"), "asked"},
		{team.Auto, newEdit("opencode.json"), "asked"},
		{team.Bypass, newEdit("../b"), allowed},
		{team.Bypass, newEdit("a", "leased"), "leased by another member"},
		{team.Bypass, NewShellCall("shell", "rm x"), "asked"},
	} {
		response, err := authorizer.Authorize(t.Context(), test.mode, test.call)
		if err != nil || response.Allow != (test.expectedComment == allowed) || !strings.Contains(response.Comment, test.expectedComment) {
			t.Errorf("%q in mode %q: got %+v, %v; expected comment %q", test.call.Keys, test.mode, response, err, test.expectedComment)
		}
	}
}

func TestCheckTeamRules(t *testing.T) {
	for expected, call := range map[Action]Call{
		Deny:  NewEditCall("Edit", "", []string{"/leased"}),
		Ask:   NewShellCall("Bash", "rm  x"),
		Defer: NewEditCall("Edit", "", []string{"/a"}),
	} {
		if decision := (Authorizer{Supervisor: fakeBroker{}}).CheckTeamRules(call); decision.Action != expected {
			t.Errorf("%q: got %+v, expected %q", call.Keys, decision, expected)
		}
	}
}

func TestFailedApprovalRequestIsDenied(t *testing.T) {
	authorizer := Authorizer{Supervisor: fakeBroker{requestErr: errors.New("disk full")}}
	response, err := authorizer.RequestApproval(t.Context(), team.ApprovalRequest{})
	if err != nil || response.Allow || !strings.Contains(response.Comment, "disk full") {
		t.Errorf("got %+v, %v; expected a denial that contains the cause", response, err)
	}
}

func TestCheckRole(t *testing.T) {
	for _, test := range []struct {
		role            team.Role
		valid, readOnly bool
	}{
		{team.Role{}, true, false},
		{team.Role{DisallowedTools: []string{"NotebookEdit"}}, true, false},
		{team.Role{DisallowedTools: []string{"Edit", "Write", "NotebookEdit"}}, true, true},
		{team.Role{DisallowedTools: []string{"Edit", "Bash"}}, false, true},
		{team.Role{Tools: []string{"Read"}}, false, false},
	} {
		member := team.Member{Role: test.role}
		if err := CheckRole(member); (err == nil) != test.valid || IsReadOnly(member) != test.readOnly {
			t.Errorf("%+v: got error %v, read-only %v", test.role, err, IsReadOnly(member))
		}
	}
}

func (fakeBroker) WaitWhilePaused(context.Context) bool { return true }
