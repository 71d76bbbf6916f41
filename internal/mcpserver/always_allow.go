package mcpserver

import (
	"context"
	"strings"

	"teams/team"
)

const (
	alwaysAllowLabel = "Always allow for this team"
	// choiceAlways follows the choices of askYesNo.
	choiceAlways = 3
)

// askPermission is askYesNo with a further choice that adds rules, which the user confirms in a second dialog.
func (p *dialogPresenter) askPermission(ctx context.Context, content menu, rules []string) (team.ApprovalResponse, error) {
	if len(rules) > 0 {
		content.choices = append(content.choices, alwaysAllowLabel)
	}
	for {
		choice, err := p.showMenu(ctx, content)
		if err != nil || choice != choiceAlways {
			return convertChoice(choice, err)
		}
		choice, err = p.showMenu(ctx, menu{
			title:          alwaysAllowLabel + "?",
			text:           strings.Join(rules, "\n"),
			preserveSpaces: true,
			choices:        []string{"Add the rule", "Back"},
		})
		if err != nil || choice == choiceYes {
			return team.ApprovalResponse{Allow: err == nil, Always: err == nil}, err
		}
	}
}
