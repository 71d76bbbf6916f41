package acp

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"path/filepath"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"teams/internal/logging"
	"teams/internal/permission"
)

// toolCall is a tool call, or an update to one, which has only the changed fields.
type toolCall struct {
	ID        string                 `json:"toolCallId"`
	Name      string                 `json:"name"`
	Title     string                 `json:"title"`
	Kind      sdk.ToolKind           `json:"kind"`
	Status    sdk.ToolCallStatus     `json:"status"`
	Content   []toolCallContent      `json:"content"`
	Locations []sdk.ToolCallLocation `json:"locations"`
	Input     jsontext.Value         `json:"rawInput"`
	Meta      sdk.Meta               `json:"_meta"`
}

// toolCallContent is text, or a change to the file at Path.
type toolCallContent struct {
	Content textBlock `json:"content"`
	Path    string    `json:"path"`
	OldText string    `json:"oldText"`
	NewText string    `json:"newText"`
}

type textBlock struct {
	Text string `json:"text"`
}

// mergeToolCall fills update's missing fields from the stored call, and stores the result until the call ends.
func (prompt *activePrompt) mergeToolCall(update toolCall) toolCall {
	previous := prompt.toolCalls[update.ID]
	update.Name = cmp.Or(update.Name, previous.Name)
	update.Title = cmp.Or(update.Title, previous.Title)
	update.Kind = cmp.Or(update.Kind, previous.Kind)
	if update.Content == nil {
		update.Content = previous.Content
	}
	if update.Locations == nil {
		update.Locations = previous.Locations
	}
	if update.Input == nil {
		update.Input = previous.Input
	}
	prompt.toolCalls[update.ID] = update
	if update.Status == sdk.ToolCallStatusCompleted || update.Status == sdk.ToolCallStatusFailed {
		delete(prompt.toolCalls, update.ID)
	}
	return update
}

// listEditedPaths returns the absolute paths that call would change, resolved against directory.
func (call toolCall) listEditedPaths(directory string) []string {
	if call.Kind != sdk.ToolKindEdit && call.Kind != sdk.ToolKindDelete && call.Kind != sdk.ToolKindMove {
		return nil
	}
	var paths []string
	addPath := func(path string) {
		if path == "" {
			return
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(directory, path)
		}
		if !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	for _, content := range call.Content {
		addPath(content.Path)
	}
	for _, location := range call.Locations {
		addPath(location.Path)
	}
	return paths
}

func (call toolCall) buildPermissionCall(directory string) permission.Call {
	toolName := cmp.Or(call.Name, string(call.Kind), "tool")
	if paths := call.listEditedPaths(directory); len(paths) > 0 {
		return permission.NewEditCall(toolName, call.formatDescription(), paths)
	}
	if server, tool := call.getGeminiMCPTool(); server != "" {
		return permission.NewToolCall(toolName, call.formatDescription()).WithMCPTool(server, tool)
	}
	if call.Kind != sdk.ToolKindExecute {
		return permission.NewToolCall(toolName, call.formatDescription())
	}
	var input struct {
		Command string `json:"command"`
	}
	if call.Input != nil {
		logging.DebugOnError(json.Unmarshal(call.Input, &input), "decode ACP command input")
	}
	shellCall := permission.NewShellCall(toolName, cmp.Or(input.Command, call.Title))
	shellCall.Text = call.formatDescription()
	return shellCall
}

// formatDescription returns everything that the agent has reported about call.
func (call toolCall) formatDescription() string {
	parts := []string{call.Title, call.formatContent(), string(call.Input)}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" || part == "{}" }), "\n")
}

func (call toolCall) formatContent() string {
	var parts []string
	for _, content := range call.Content {
		if content.Path != "" {
			parts = append(parts, content.Path+"\n"+formatDiff(content.OldText, content.NewText))
		} else {
			parts = append(parts, content.Content.Text)
		}
	}
	return strings.TrimSpace(strings.Join(parts, "\n"))
}

// formatDiff returns one hunk, from the first differing line to the last.
func formatDiff(oldText, newText string) string {
	removed := slices.Collect(strings.Lines(oldText))
	added := slices.Collect(strings.Lines(newText))
	for len(removed) > 0 && len(added) > 0 && removed[0] == added[0] {
		removed = removed[1:]
		added = added[1:]
	}
	for len(removed) > 0 && len(added) > 0 && removed[len(removed)-1] == added[len(added)-1] {
		removed = removed[:len(removed)-1]
		added = added[:len(added)-1]
	}
	var diff strings.Builder
	for _, line := range removed {
		diff.WriteString("- " + strings.TrimSuffix(line, "\n") + "\n")
	}
	for _, line := range added {
		diff.WriteString("+ " + strings.TrimSuffix(line, "\n") + "\n")
	}
	return diff.String()
}
