package remoteclone

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"teams/internal/worktree"
)

// PrepareCheckout implements API.
func (h *Host) PrepareCheckout(ctx context.Context, slotIndex int, commit string) (CheckoutResult, error) {
	if err := h.fetch(ctx, commit); err != nil {
		return CheckoutResult{}, err
	}
	checkout, err := h.Repo.PrepareCheckout(ctx, slotIndex, commit, worktree.Setup{Line: h.Setup, Run: h.runSetup})
	if failure, isFailure := errors.AsType[setupError](err); isFailure {
		return CheckoutResult{SetupFailure: failure.Error()}, nil
	}
	h.checkouts.Store(slotIndex, checkout)
	return CheckoutResult{Dir: checkout.Dir()}, err
}

func (h *Host) getCheckout(slotIndex int) (worktree.Checkout, error) {
	value, _ := h.checkouts.Load(slotIndex)
	checkout, isPrepared := value.(worktree.Checkout)
	if !isPrepared {
		return checkout, fmt.Errorf("the checkout %d has not been prepared", slotIndex)
	}
	return checkout, nil
}

// WriteCheckoutFile implements API. The file is executable.
func (h *Host) WriteCheckoutFile(_ context.Context, slotIndex int, relativePath string, content []byte) error {
	checkout, err := h.getCheckout(slotIndex)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(checkout.Dir())
	if err != nil {
		return err
	}
	defer root.Close()
	return errors.Join(
		root.MkdirAll(filepath.Dir(relativePath), 0o700), root.RemoveAll(relativePath), root.WriteFile(relativePath, content, 0o700))
}

// StageSince implements API.
func (h *Host) StageSince(ctx context.Context, slotIndex int, parent string) error {
	checkout, err := h.getCheckout(slotIndex)
	if err != nil {
		return err
	}
	return checkout.StageSince(ctx, parent)
}

// ExportIndex implements API.
func (h *Host) ExportIndex(ctx context.Context, slotIndex int, commit string) (string, error) {
	checkout, err := h.getCheckout(slotIndex)
	if err != nil {
		return "", err
	}
	return checkout.ExportIndex(ctx, commit)
}
