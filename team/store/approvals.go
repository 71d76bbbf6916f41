package store

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"teams/internal/pathutil"
	"teams/team"
)

const approvalFilePrefix = "question-"

// Approvals are the team's approval requests, and the tool calls that the user has denied.
type Approvals struct{ store *Store }

// Approvals returns the team's approval requests.
func (s *Store) Approvals() Approvals { return Approvals{s} }

func (a Approvals) getPath(requestID string) string {
	return a.store.getPath("run", approvalFilePrefix+requestID+".json")
}

// Add stores request with a new ID. IDs are never reused, so a late response cannot answer another request.
func (a Approvals) Add(ctx context.Context, request team.ApprovalRequest) (team.ApprovalRequest, error) {
	err := a.store.withLock(ctx, approvalsLock, func() error {
		counterPath := a.store.getPath("questions.json")
		id := readVolatileJSON[int](counterPath) + 1
		if err := writeJSON(volatile, counterPath, id); err != nil {
			return err
		}
		request.ID = strconv.Itoa(id)
		request.RequestedAt = time.Now()
		return writeJSON(volatile, a.getPath(request.ID), request)
	})
	if err == nil {
		a.store.PublishChange(TopicApprovals)
	}
	return request, err
}

// Read returns the request with requestID, or the zero value.
func (a Approvals) Read(requestID string) team.ApprovalRequest {
	return readVolatileJSON[team.ApprovalRequest](a.getPath(requestID))
}

// List returns every stored request, answered or not, oldest first.
func (a Approvals) List() []team.ApprovalRequest {
	var requests []team.ApprovalRequest
	for _, name := range listDirectory(a.store.RunDir()) {
		if !strings.HasPrefix(name, approvalFilePrefix) {
			continue
		}
		if request := readVolatileJSON[team.ApprovalRequest](a.store.getPath("run", name)); request.ID != "" {
			requests = append(requests, request)
		}
	}
	slices.SortFunc(requests, func(first, second team.ApprovalRequest) int { return team.ParseID(first.ID) - team.ParseID(second.ID) })
	return requests
}

// Update stores the request that update returns. It calls update under the lock, so the first response wins.
func (a Approvals) Update(ctx context.Context, update func() (team.ApprovalRequest, error)) error {
	return a.store.withLock(ctx, approvalsLock, func() error {
		request, err := update()
		if err != nil {
			return err
		}
		defer a.store.PublishChange(TopicApprovals)
		return writeJSON(volatile, a.getPath(request.ID), request)
	})
}

// Remove deletes the request with requestID, and returns its last content.
func (a Approvals) Remove(ctx context.Context, requestID string) (request team.ApprovalRequest, err error) {
	err = a.store.withLock(ctx, approvalsLock, func() error {
		request = a.Read(requestID)
		removeFile(a.getPath(requestID))
		return nil
	})
	if request.ID != "" && request.Response == nil {
		a.store.PublishChange(TopicApprovals)
	}
	return request, err
}

// RecordDenial records, for the life of the team, that the user denied callKey.
func (a Approvals) RecordDenial(callKey string) error {
	if callKey == "" {
		return nil
	}
	path := a.getDenialPath(callKey)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, nil, 0o600)
}

// WasDenied reports whether the user has denied callKey to any member.
func (a Approvals) WasDenied(callKey string) bool { return pathutil.Exists(a.getDenialPath(callKey)) }

// getDenialPath gives edits of one file the same path, whatever name they use for it.
func (a Approvals) getDenialPath(callKey string) string {
	if path, ok := strings.CutPrefix(callKey, "edit /"); ok { // the format of agent.BuildCallKey
		callKey = "edit " + canonicalizePath("/"+path)
	}
	return a.store.getPath("denied", hashFileName(callKey))
}

func hashFileName(key string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(key))) }

// canonicalizePath returns the same string for every absolute path to one file.
func canonicalizePath(absolutePath string) string {
	if runtime.GOOS == "darwin" { // whose file systems ignore case by default
		return strings.ToLower(pathutil.Resolve(absolutePath))
	}
	return pathutil.Resolve(absolutePath)
}
