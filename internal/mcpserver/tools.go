package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"teams/internal/identity"
	"teams/internal/prompt"
	"teams/internal/sanitize"
	"teams/internal/service"
	"teams/launcher"
	"teams/team"
)

// toolHandler implements the tools for one caller. The service authorizes each call.
type toolHandler struct {
	service *service.Service
	caller  identity.Caller
}

type sendMessageInput struct {
	To   string `json:"to"`
	Text string `json:"text"`
}

func (h *toolHandler) sendMessage(ctx context.Context, input sendMessageInput) (string, error) {
	receipts, err := h.service.SendMessage(ctx, h.caller, input.To, input.Text)
	var text strings.Builder
	for _, receipt := range receipts {
		text.WriteString(receipt.String() + "\n")
	}
	return text.String(), err
}

type createTasksInput struct {
	Tasks []struct {
		Key         string   `json:"key"`
		Subject     string   `json:"subject"`
		Description string   `json:"description"`
		Owner       string   `json:"owner"`
		After       []taskID `json:"after"`
		Priority    int      `json:"priority"`
	} `json:"tasks"`
}

func (h *toolHandler) createTasks(ctx context.Context, input createTasksInput) (string, error) {
	if len(input.Tasks) == 0 {
		return "", errors.New("tasks is empty")
	}
	specs := make([]team.TaskSpec, len(input.Tasks))
	for index, task := range input.Tasks {
		specs[index] = team.TaskSpec{
			Key: task.Key, Subject: task.Subject, Description: task.Description, Owner: task.Owner,
			After: convertTaskIDs(task.After), Priority: task.Priority,
		}
	}
	tasks, err := h.service.CreateTasks(ctx, h.caller, specs)
	if err != nil {
		return "", err
	}
	labels := make([]string, len(tasks))
	for index, task := range tasks {
		labels[index] = strings.TrimSpace("#" + task.ID + " " + prompt.EscapeTags(sanitize.Line(task.Metadata.Key, 40)))
	}
	return "Created " + strings.Join(labels, ", ") + ".", nil
}

func convertTaskIDs(ids []taskID) []string {
	converted := make([]string, len(ids))
	for index, id := range ids {
		converted[index] = string(id)
	}
	return converted
}

type reportGoalInput struct {
	Status string `json:"status"`
	Reason string `json:"reason"`
}

func (h *toolHandler) reportGoal(ctx context.Context, input reportGoalInput) (string, error) {
	if err := h.service.ReportGoal(ctx, h.caller, input.Status, input.Reason); err != nil {
		return "", err
	}
	return "Recorded. End your turn with your complete final answer.", nil
}

type updateTaskInput struct {
	ID     taskID  `json:"id"`
	Status string  `json:"status"`
	Owner  *string `json:"owner"`
	Result *string `json:"result"`
	// Reason is not in the schema, but models use it with the status failed.
	Reason      *string   `json:"reason"`
	Description string    `json:"description"`
	After       *[]taskID `json:"after"`
}

func (h *toolHandler) updateTask(ctx context.Context, input updateTaskInput) (string, error) {
	patch := team.TaskPatch{Status: input.Status, Owner: input.Owner, Result: cmp.Or(input.Result, input.Reason)}
	if input.Description != "" {
		patch.Description = &input.Description
	}
	if input.After != nil && (len(*input.After) > 0 || input.Status == "") { // an empty list beside a status is a filled-in default
		patch.After = new(convertTaskIDs(*input.After))
	}
	if input.Owner != nil && *input.Owner == "" && input.Status != "" { // some models set every field
		patch.Owner = nil
	}
	result, err := h.service.UpdateTask(ctx, h.caller, string(input.ID), patch)
	if err != nil {
		return "", err
	}
	if strings.EqualFold(input.Status, "deleted") {
		return fmt.Sprintf("Task #%s is deleted.", result.Task.ID), nil
	}
	text, err := h.formatUpdateResult(result)
	if h.service.CanEndTurn(ctx, h.caller, result) {
		text += prompt.EndTurnInstruction
	}
	return text, err
}

type getStatusInput struct {
	ID     taskID `json:"id"`
	Offset int    `json:"offset"`
}

func (h *toolHandler) getStatus(ctx context.Context, input getStatusInput) (string, error) {
	if input.ID != "" {
		assignment, err := h.service.GetTask(ctx, h.caller, string(input.ID))
		if err != nil {
			return "", err
		}
		return h.formatTaskPage(assignment, input.Offset)
	}
	view, err := h.service.GetView(ctx, h.caller)
	if err != nil {
		return "", err
	}
	tasks, err := h.service.ListTasksUpTo(ctx, h.caller, prompt.MaxStatusTasks)
	return prompt.FormatStatus(view, tasks), err
}

type spawnTeammatesInput struct {
	Teammates []struct {
		Name           string `json:"name"`
		Brief          string `json:"brief"`
		Role           string `json:"role"`
		Agent          string `json:"agent"`
		Model          string `json:"model"`
		Dir            string `json:"dir"`
		Host           string `json:"host"`
		PermissionMode string `json:"permissionMode"`
		Worktree       bool   `json:"worktree"`
		MaySpawn       bool   `json:"maySpawn"`
		Fork           bool   `json:"fork"`
		Context        string `json:"context"`
		Claim          *bool  `json:"claim"`
	} `json:"teammates"`
}

func (h *toolHandler) spawnTeammates(ctx context.Context, input spawnTeammatesInput) (string, error) {
	if len(input.Teammates) == 0 {
		return "", errors.New("teammates is empty")
	}
	requests := make([]launcher.SpawnRequest, len(input.Teammates))
	for index, teammate := range input.Teammates {
		member := team.Member{
			Name:         teammate.Name,
			Brief:        teammate.Brief,
			Role:         team.Role{Name: teammate.Role},
			Model:        teammate.Model,
			Dir:          teammate.Dir,
			Placement:    team.Placement{Host: teammate.Host},
			Worktree:     teammate.Worktree,
			MaySpawn:     teammate.MaySpawn,
			Fork:         teammate.Fork,
			Context:      team.ContextPolicy(teammate.Context),
			AssignedOnly: teammate.Claim != nil && !*teammate.Claim,
		}
		requests[index] = launcher.SpawnRequest{Member: member, Agent: teammate.Agent, Permission: teammate.PermissionMode}
	}
	members, err := launcher.Spawn(ctx, h.service, h.caller, requests)
	if err != nil {
		return "", err
	}
	var names []string
	for _, member := range members {
		names = append(names, member.Name)
	}
	return "Starting " + strings.Join(names, ", ") + ". You can message them and assign them tasks now. You are notified of failures.", nil
}

type stopTeammateInput struct {
	Name string `json:"name"`
}

func (h *toolHandler) stopTeammate(ctx context.Context, input stopTeammateInput) (string, error) {
	stoppedNames, worktreeNotices, err := launcher.Stop(ctx, h.service, h.caller, input.Name)
	if err != nil {
		return "", err
	}
	summary := "Stopped " + strings.Join(stoppedNames, ", ") + "."
	return strings.Join(append([]string{summary}, worktreeNotices...), "\n"), nil
}
