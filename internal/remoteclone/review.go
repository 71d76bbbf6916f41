package remoteclone

import "context"

// StartReview implements API.
func (h *Host) StartReview(ctx context.Context, tip, commit string) (isCheckedOut bool, err error) {
	if err := h.setTip(ctx, tip); err != nil {
		return false, err
	}
	if err := h.fetch(ctx, commit); err != nil {
		return false, err
	}
	return h.Repo.StartReview(ctx, h.Member, commit)
}

// EndReview implements API.
func (h *Host) EndReview(ctx context.Context) error { return h.Repo.EndReview(ctx, h.Member) }

// StartReview calls API.StartReview.
func (g *Gateway) StartReview(ctx context.Context, tip, commit string) (isCheckedOut bool, err error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.idleTip = ""
	return g.Host.Call[bool](ctx, "StartReview", tip, commit)
}

// StartReview is worktree.Repo.StartReview. The host receives commit even if it is not checked out.
func (c *Client) StartReview(ctx context.Context, commit string) (isCheckedOut bool, err error) {
	tip, err := c.offerTip(ctx, commit)
	if err != nil {
		return false, err
	}
	return c.peer.Call[bool](ctx, "StartReview", tip, commit)
}

// EndReview is worktree.Repo.EndReview.
func (c *Client) EndReview(ctx context.Context) error { return c.peer.Invoke(ctx, "EndReview") }
