package dashboard

import (
	"cmp"
	"context"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"teams/internal/worktree"
)

// maxDiffBytes bounds the text of a diff page.
const maxDiffBytes = 1 << 20

// boundedBuffer retains the first maxDiffBytes that are written to it.
type boundedBuffer struct {
	data        []byte
	isTruncated bool
}

func (b *boundedBuffer) Write(data []byte) (int, error) {
	retainedBytes := min(len(data), maxDiffBytes-len(b.data))
	b.data = append(b.data, data[:retainedBytes]...)
	b.isTruncated = b.isTruncated || retainedBytes < len(data)
	return len(data), nil
}

// getDiffTarget returns the task or member of the open page or the selected row, or "" for the team.
func (m *model) getDiffTarget() string {
	current := m.page
	if current == nil {
		current = m.newPageForSelection()
	}
	if current == nil {
		return ""
	}
	if current.taskID != "" {
		return "#" + current.taskID
	}
	if member, found := m.source.findMember(current.member); found && member.Name != m.source.view.Lead {
		return member.Name
	}
	return ""
}

// openDiff shows the output of `teams diff target`.
func (m *model) openDiff(target string) tea.Cmd {
	diffPage := &page{title: styleBold.renderUntrusted("Changes of " + cmp.Or(target, "the team")), isDiff: true}
	command := m.startAction(func(ctx context.Context) (string, error) {
		var diff boundedBuffer
		err := m.source.service.WriteDiff(ctx, m.source.caller, &diff, target, worktree.DiffOptions{Plain: true})
		text := cmp.Or(string(diff.data), "No changes.") + includeIf(diff.isTruncated, "\n[truncated; `teams diff` shows the rest]")
		diffPage.blocks = []labeledText{{text: text}}
		return "", err
	})
	m.action.resultPage = diffPage
	return command
}

// renderDiff is renderQuotedBlock with git's colors.
func renderDiff(text string, width int) (rows []string) {
	for line := range strings.Lines(text) {
		for _, row := range renderQuotedBlock(line, width) {
			rows = append(rows, colorDiffRow(line, row))
		}
	}
	return rows
}

func colorDiffRow(line, row string) string {
	switch {
	case strings.HasPrefix(line, "diff "), strings.HasPrefix(line, "+++ "), strings.HasPrefix(line, "--- "):
		return styleBold.render(ansi.Strip(row))
	case strings.HasPrefix(line, "@@"):
		return styleActive.render(ansi.Strip(row))
	case strings.HasPrefix(line, "+"):
		return styleSuccess.render(ansi.Strip(row))
	case strings.HasPrefix(line, "-"):
		return styleError.render(ansi.Strip(row))
	}
	return row
}
