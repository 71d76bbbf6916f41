package remoteclone

import (
	"context"
	"os"
)

// Checkout is a worktree.Checkout on a member's host.
type Checkout struct {
	client    *Client
	slotIndex int
	dir       string
}

// PrepareCheckout is worktree.Repo.PrepareCheckout with the team's setup. setupFailure is "" unless that failed.
func (c *Client) PrepareCheckout(ctx context.Context, slotIndex int, commit string) (checkout Checkout, setupFailure string, err error) {
	if err := c.offer(ctx, []string{commit}); err != nil {
		return Checkout{}, "", err
	}
	result, err := c.peer.Call[CheckoutResult](ctx, "PrepareCheckout", slotIndex, commit)
	return Checkout{client: c, slotIndex: slotIndex, dir: result.Dir}, truncateOutput(result.SetupFailure), err
}

// Dir returns the checkout's path on the host.
func (c Checkout) Dir() string { return c.dir }

// CopyScript replaces the checkout's file at relativePath with the local file at sourcePath.
func (c Checkout) CopyScript(ctx context.Context, relativePath, sourcePath string) error {
	content, err := os.ReadFile(sourcePath)
	if err != nil {
		return err
	}
	return c.client.peer.Invoke(ctx, "WriteCheckoutFile", c.slotIndex, relativePath, content)
}

// StageSince is worktree.Checkout.StageSince.
func (c Checkout) StageSince(ctx context.Context, parent string) error {
	return c.client.peer.Invoke(ctx, "StageSince", c.slotIndex, parent)
}

// ExportIndex is worktree.Checkout.ExportIndex.
func (c Checkout) ExportIndex(ctx context.Context, commit string) (string, error) {
	revision, err := c.client.peer.Call[string](ctx, "ExportIndex", c.slotIndex, commit)
	if err != nil || revision == commit {
		return commit, err
	}
	return revision, c.client.fetch(ctx, revision, commit)
}
