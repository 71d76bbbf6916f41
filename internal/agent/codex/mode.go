package codex

import (
	"context"
	"encoding/json/jsontext"

	"teams/team"
)

// permissionPolicy is a permission mode in Codex's terms.
type permissionPolicy struct {
	sandboxMode string // the sandbox's name in the configuration
	sandboxType string // its name in thread settings
	reviewer    string
}

// approvalPolicy applies in every mode; in modes that never prompt, the adapter responds.
// Under "never", Codex itself answers the dialogs that relay a teammate's approval
// request to the lead's user, and with full access it accepts a dialog with no fields.
const approvalPolicy = "on-request"

// getPolicy selects the read-only sandbox, which a command leaves only with approval,
// in every mode below auto. In acceptEdits the adapter approves edits, because the
// workspace sandbox would also let commands write.
func getPolicy(mode team.PermissionMode) permissionPolicy {
	switch mode {
	case team.Bypass:
		return permissionPolicy{sandboxMode: "danger-full-access", sandboxType: "dangerFullAccess", reviewer: "user"}
	case team.Auto:
		return permissionPolicy{sandboxMode: "workspace-write", sandboxType: "workspaceWrite", reviewer: "auto_review"}
	default:
		return permissionPolicy{sandboxMode: "read-only", sandboxType: "readOnly", reviewer: "user"}
	}
}

// limitMode keeps a read-only member in the read-only sandbox.
func limitMode(mode team.PermissionMode, policy team.Policy) team.PermissionMode {
	if policy.ReadOnly && mode.MorePermissiveThan(team.AcceptEdits) {
		return team.Manual
	}
	return mode
}

type sandboxPolicy struct {
	Type string `json:"type"`
}

// collaborationMode selects planning ("plan") or execution ("default").
type collaborationMode struct {
	Mode     string        `json:"mode"`
	Settings modelSettings `json:"settings"`
}

type modelSettings struct {
	Model  string `json:"model"`
	Effort string `json:"reasoning_effort,omitzero"`
}

type threadSettings struct {
	Model          string            `json:"model"`
	Effort         string            `json:"effort"`
	ApprovalPolicy jsontext.Value    `json:"approvalPolicy"`
	Reviewer       string            `json:"approvalsReviewer"`
	Sandbox        sandboxPolicy     `json:"sandboxPolicy"`
	Collaboration  collaborationMode `json:"collaborationMode"`
}

type updateSettingsParams struct {
	ThreadID       string            `json:"threadId"`
	ApprovalPolicy string            `json:"approvalPolicy"`
	Reviewer       string            `json:"approvalsReviewer"`
	Sandbox        sandboxPolicy     `json:"sandboxPolicy"`
	Collaboration  collaborationMode `json:"collaborationMode"`
}

// inferMode returns the permission mode for settings, which the user can change in
// the TUI. It returns previous if that still matches.
func (settings threadSettings) inferMode(previous team.PermissionMode) team.PermissionMode {
	switch {
	case settings.Collaboration.Mode == "plan":
		return team.Plan
	case previous != team.Plan && settings.matchesPolicy(getPolicy(previous)):
		return previous
	case settings.Sandbox.Type == "dangerFullAccess" && string(settings.ApprovalPolicy) == `"never"`:
		return team.Bypass
	case settings.Sandbox.Type == "workspaceWrite" && settings.Reviewer != "user":
		return team.Auto
	case settings.Sandbox.Type == "workspaceWrite":
		return team.AcceptEdits
	}
	return team.Manual
}

func (settings threadSettings) matchesPolicy(policy permissionPolicy) bool {
	return settings.Sandbox.Type == policy.sandboxType && settings.Reviewer == policy.reviewer &&
		string(settings.ApprovalPolicy) == encodeLiteral(approvalPolicy)
}

// applyMode sets the thread's mode, effective from its next turn.
func (session *session) applyMode(ctx context.Context, mode team.PermissionMode) error {
	mode = limitMode(mode, session.config.Policy)
	policy := getPolicy(mode)
	session.mutex.Lock()
	params := updateSettingsParams{
		ThreadID:       session.threadID,
		ApprovalPolicy: approvalPolicy,
		Reviewer:       policy.reviewer,
		Sandbox:        sandboxPolicy{policy.sandboxType},
		Collaboration:  collaborationMode{Mode: "default", Settings: session.model},
	}
	session.recordMode(mode)
	session.mutex.Unlock()
	if mode == team.Plan {
		params.Collaboration.Mode = "plan"
	}
	return session.rpc.callWithoutResult(ctx, "thread/settings/update", params)
}

// recordMode reports mode to the supervisor if it changed. The caller holds the mutex.
func (session *session) recordMode(mode team.PermissionMode) {
	if mode != session.mode {
		session.mode = mode
		session.supervisor.SetPermissionMode(mode)
	}
}

func (session *session) handleSettingsUpdated(ctx context.Context, settings threadSettings) {
	session.model = modelSettings{Model: settings.Model, Effort: settings.Effort}
	session.supervisor.SetModel(settings.Model)
	mode := settings.inferMode(session.mode)
	if session.mode == team.Plan && mode != team.Plan && session.plan.text != "" { // the user approved the plan in the TUI
		session.plan.discard()
		mode = session.supervisor.GetPostPlanMode()
		session.runAsync(func() error { return session.applyMode(ctx, mode) })
	}
	session.recordMode(mode)
}
