package dashboard

import (
	"cmp"
	"context"
	"strings"

	"teams/team"
)

// newMessageForm addresses the message to recipient, or to the lead if recipient is not a member.
func (s *dataSource) newMessageForm(recipient string) *form {
	if _, found := s.findMember(recipient); !found {
		recipient = cmp.Or(s.view.Lead, team.Everyone)
	}
	return &form{
		title: "Message", submitLabel: "send", focusedIndex: 1,
		fields: []textField{
			{label: "To", required: true, beforeCursor: recipient, options: append(s.listMemberNames(), team.Everyone)},
			{label: "Text", required: true},
		},
		newAction: func(values []string) action { return s.newSendAction(values[0], values[1]) },
	}
}

func (s *dataSource) newTaskForm() *form {
	return &form{
		title: "New task", submitLabel: "add",
		fields: []textField{
			{label: "Subject", required: true},
			{label: "Description", placeholder: "optional"},
			{label: "After", placeholder: "optional: IDs of prerequisite tasks"},
			{label: "Owner", placeholder: "any idle teammate", options: append(s.listMemberNames(), "")},
		},
		newAction: func(values []string) action {
			prerequisites := strings.Fields(strings.ReplaceAll(values[2], ",", " "))
			return s.newCreateTaskAction(team.TaskSpec{Subject: values[0], Description: values[1], After: prerequisites, Owner: values[3]})
		},
	}
}

func (s *dataSource) newDenyForm(request team.ApprovalRequest) *form {
	return &form{
		title: "Deny", submitLabel: "deny",
		fields: []textField{{label: "Comment", placeholder: "optional: why, or what " + request.Member + " should do instead"}},
		newAction: func(values []string) action {
			return s.newAnswerAction(request, team.ApprovalResponse{Comment: values[0]})
		},
	}
}

func (s *dataSource) newReplyForm(request team.ApprovalRequest) *form {
	var fields []textField
	for _, prompt := range request.Prompts {
		placeholder := strings.Join(prompt.Options, " / ")
		fields = append(fields, textField{label: prompt.Text, required: true, options: prompt.Options, placeholder: placeholder})
	}
	return &form{
		title: "Answer", submitLabel: "send", fields: fields,
		newAction: func(values []string) action {
			return s.newAnswerAction(request, team.ApprovalResponse{Allow: true, Replies: values})
		},
	}
}

func (s *dataSource) newSendAction(recipient, text string) action {
	return func(ctx context.Context) (string, error) {
		receipts, err := s.service.SendMessage(ctx, s.caller, recipient, text)
		var confirmations []string
		for _, receipt := range receipts {
			confirmations = append(confirmations, receipt.String())
		}
		return strings.Join(confirmations, "; "), err
	}
}

func (s *dataSource) newCreateTaskAction(spec team.TaskSpec) action {
	return func(ctx context.Context) (string, error) {
		created, err := s.service.CreateTasks(ctx, s.caller, []team.TaskSpec{spec})
		if err != nil {
			return "", err
		}
		return "added task #" + created[0].ID, nil
	}
}

func (s *dataSource) newAnswerAction(request team.ApprovalRequest, response team.ApprovalResponse) action {
	verb := "denied"
	if response.Replies != nil {
		verb = "answered"
	} else if response.Allow {
		verb = "allowed"
	}
	return func(ctx context.Context) (string, error) {
		_, err := s.service.AnswerApproval(ctx, s.caller, request.ID, response)
		return verb + " question " + request.ID + " of " + request.Member, err
	}
}

func (s *dataSource) newAckAction(message team.Message) action {
	return func(ctx context.Context) (string, error) {
		return "", s.service.AckMessages(ctx, s.caller, []team.Message{message})
	}
}
