package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"teams/internal/sanitize"
	"teams/team"
)

// The indexes of the choices that askYesNo expects.
const (
	choiceYes           = 0
	choiceNoWithComment = 2
)

// askApproval returns the user's response to request. An error means that there is none.
func (p *dialogPresenter) askApproval(ctx context.Context, request team.ApprovalRequest) (response team.ApprovalResponse, err error) {
	formatTitle := func(format string, args ...any) string {
		return fmt.Sprintf(format, args...) + " (question " + request.ID + ")"
	}
	var denialTitle string
	switch request.Kind {
	case team.UserQuestion:
		denialTitle = formatTitle("Leave %s without an answer?", request.Member)
		response, err = p.askPrompts(ctx, request, formatTitle("%s asks you", request.Member))
	case team.PlanApproval:
		denialTitle = formatTitle("Send %s's plan back?", request.Member)
		response, err = p.askYesNo(ctx, menu{
			title:   formatTitle("%s has a plan", request.Member),
			text:    request.Text,
			choices: []string{"Approve", "Send back", "Send back with a comment"},
		})
	case team.ReviewApproval:
		denialTitle = formatTitle("Send %s's work back?", request.Member)
		response, err = p.askYesNo(ctx, menu{
			title:          formatTitle("%s has work for your review", request.Member),
			text:           request.Text,
			preserveSpaces: true,
			choices:        []string{"Approve", "Send back", "Send back with a comment"},
		})
	default:
		denialTitle = formatTitle("Deny what %s asks?", request.Member)
		response, err = p.askPermission(ctx, menu{
			title:          formatTitle("%s wants to use %s", request.Member, sanitize.Line(cmp.Or(request.Tool, "a tool"), 80)),
			text:           request.Text,
			preserveSpaces: true,
			choices:        []string{"Allow", "Deny", "Deny with a comment"},
		}, request.Rules)
	}
	if !errors.Is(err, errDeclined) {
		return response, err
	}
	// An accidental Esc can also decline, so a denial requires confirmation.
	comment, err := p.showTextInput(ctx, denialTitle+"\nAccept confirms. Esc leaves the question open.", "Comment")
	return team.ApprovalResponse{Comment: comment}, err
}

// askYesNo shows a menu whose choices are yes, no, and no with a comment. It returns
// errDeclined for the last.
func (p *dialogPresenter) askYesNo(ctx context.Context, content menu) (team.ApprovalResponse, error) {
	return convertChoice(p.showMenu(ctx, content))
}

// convertChoice converts the result of showMenu to that of askYesNo.
func convertChoice(choice int, err error) (team.ApprovalResponse, error) {
	if err != nil {
		return team.ApprovalResponse{}, err
	}
	if choice == choiceNoWithComment {
		return team.ApprovalResponse{}, errDeclined
	}
	return team.ApprovalResponse{Allow: choice == choiceYes}, nil
}

// askPrompts returns a response with one reply per prompt of request.
func (p *dialogPresenter) askPrompts(ctx context.Context, request team.ApprovalRequest, title string) (team.ApprovalResponse, error) {
	if len(request.Prompts) == 0 {
		return p.askYesNo(ctx, menu{title: title, text: request.Text, choices: []string{"Yes", "No", "No, with a comment"}})
	}
	response := team.ApprovalResponse{Allow: true}
	for index, text := range splitByPrompt(request) {
		content := menu{title: title, text: text}
		if len(request.Prompts) > 1 {
			content.title += fmt.Sprintf(", %d of %d", index+1, len(request.Prompts))
		}
		reply, err := p.askPrompt(ctx, content, request.Prompts[index])
		if err != nil {
			return team.ApprovalResponse{}, err
		}
		response.Replies = append(response.Replies, reply)
	}
	return response, nil
}

// askPrompt shows content with prompt's options until the user selects one or types a non-empty reply.
func (p *dialogPresenter) askPrompt(ctx context.Context, content menu, prompt team.Prompt) (reply string, err error) {
	for _, option := range prompt.Options {
		content.choices = append(content.choices, sanitize.Line(option, maxChoiceWidth))
	}
	content.choices = append(content.choices, "Type an answer")
	for reply == "" {
		choice, err := p.showMenu(ctx, content)
		if err != nil {
			return "", err
		}
		if choice < len(prompt.Options) {
			reply = prompt.Options[choice]
			continue
		}
		reply, err = p.showTextInput(ctx, content.title+"\n"+sanitize.Text(prompt.Text), "Answer")
		if err != nil {
			return "", err
		}
	}
	return reply, nil
}

// splitByPrompt splits request.Text, which also describes the options, into one section
// per prompt. If the text does not contain the prompts in order, each section has all of it.
func splitByPrompt(request team.ApprovalRequest) []string {
	sections := make([]string, len(request.Prompts))
	remainder := request.Text
	for index := len(sections) - 1; index > 0; index-- {
		before, after, found := strings.CutLast(remainder, "\n"+request.Prompts[index].Text)
		if !found {
			for promptIndex, prompt := range request.Prompts {
				sections[promptIndex] = prompt.Text + "\n\n" + request.Text
			}
			return sections
		}
		sections[index] = request.Prompts[index].Text + after
		remainder = before
	}
	sections[0] = remainder
	return sections
}
