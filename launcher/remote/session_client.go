package remote

import (
	"context"
	"os"

	"teams/internal/rpc"
	"teams/launcher/supervisor/runner"
	"teams/team"
)

// sessionClient is runner.MemberSession on a member's host. The launching machine registers that
// interface by reflection, so a new method needs only its call here, under its own name.
type sessionClient struct {
	peer    *rpc.Peer
	workDir string
}

var _ runner.MemberSession = sessionClient{}

func (c sessionClient) PrepareWorkspace(ctx context.Context) (string, error) {
	if err := c.peer.Invoke(ctx, "PrepareWorkspace"); err != nil {
		return "", err
	}
	return c.workDir, os.MkdirAll(c.workDir, 0o700) // git does not check out an empty directory
}

// AcquireFileLease makes no call, because no other member uses this clone.
func (sessionClient) AcquireFileLease(context.Context, string) error { return nil }

func (c sessionClient) BeginAttempt(ctx context.Context) (runner.AttemptConfig, error) {
	return c.peer.Call[runner.AttemptConfig](ctx, "BeginAttempt")
}

func (c sessionClient) WaitForRestart(ctx context.Context) error {
	return c.peer.Invoke(ctx, "WaitForRestart")
}

func (c sessionClient) WaitForControl(ctx context.Context) (team.Control, error) {
	return c.peer.Call[team.Control](ctx, "WaitForControl")
}

func (c sessionClient) ReportEvent(ctx context.Context, event runner.AgentEvent) error {
	return c.peer.Invoke(ctx, "ReportEvent", event)
}

func (c sessionClient) NextDelivery(ctx context.Context) (runner.Delivery, error) {
	return c.peer.Call[runner.Delivery](ctx, "NextDelivery")
}

func (c sessionClient) ExtendDelivery(ctx context.Context, deliveryID string, maxBytes int) (string, error) {
	return c.peer.Call[string](ctx, "ExtendDelivery", deliveryID, maxBytes)
}

func (c sessionClient) WaitForMessages(ctx context.Context) error {
	return c.peer.Invoke(ctx, "WaitForMessages")
}

func (c sessionClient) AckDelivery(ctx context.Context, deliveryID string) error {
	return c.peer.Invoke(ctx, "AckDelivery", deliveryID)
}

func (c sessionClient) RejectDelivery(ctx context.Context, deliveryID, reason string) error {
	return c.peer.Invoke(ctx, "RejectDelivery", deliveryID, reason)
}

func (c sessionClient) BuildContextPrompt(ctx context.Context) (string, error) {
	return c.peer.Call[string](ctx, "BuildContextPrompt")
}

func (c sessionClient) HasActiveTask(ctx context.Context) (bool, error) {
	return c.peer.Call[bool](ctx, "HasActiveTask")
}

func (c sessionClient) RequestApproval(ctx context.Context, request team.ApprovalRequest) (team.ApprovalResponse, error) {
	return c.peer.Call[team.ApprovalResponse](ctx, "RequestApproval", request)
}

func (c sessionClient) RecordDenial(ctx context.Context, callKey string) error {
	return c.peer.Invoke(ctx, "RecordDenial", callKey)
}

func (c sessionClient) WasDenied(ctx context.Context, callKey string) (bool, error) {
	return c.peer.Call[bool](ctx, "WasDenied", callKey)
}

func (c sessionClient) ListAllowRules(ctx context.Context) ([]string, error) {
	return c.peer.Call[[]string](ctx, "ListAllowRules")
}

func (c sessionClient) GetPostPlanMode(ctx context.Context) (team.PermissionMode, error) {
	return c.peer.Call[team.PermissionMode](ctx, "GetPostPlanMode")
}

func (c sessionClient) WaitForPromptCache(ctx context.Context) error {
	return c.peer.Invoke(ctx, "WaitForPromptCache")
}
