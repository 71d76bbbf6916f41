package acp

import (
	"strings"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
)

// inputModel is the Bubble Tea model of the pane's input line.
type inputModel struct {
	submit    func(displayedLine, text string)
	interrupt func()
	exit      func()

	label          inputLabel
	editor         lineEditor
	width, height  int
	lastActionDone <-chan struct{}
}

// Init implements tea.Model.
func (*inputModel) Init() tea.Cmd { return nil }

// Update implements tea.Model.
func (model *inputModel) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	switch message := message.(type) {
	case tea.WindowSizeMsg:
		model.width = message.Width
		model.height = message.Height
	case inputLabel:
		model.label = message
	case draftQuery:
		message <- len(model.editor.text) > 0
	case tea.PasteMsg:
		model.editor.insertPaste(message.Content)
	case tea.KeyPressMsg:
		return model, model.handleKey(message)
	}
	return model, nil
}

func (model *inputModel) handleKey(key tea.KeyPressMsg) tea.Cmd {
	switch key.Keystroke() {
	case "esc", "alt+esc": // two quick presses of Esc decode as alt+esc
		return model.scheduleAction(model.interrupt)
	case "ctrl+c":
		model.editor.setText("")
		return model.scheduleAction(model.interrupt)
	case "ctrl+l":
		return tea.ClearScreen
	case "enter", "ctrl+j", "ctrl+m":
		line := model.editor.commitLine()
		if line == "" {
			return nil
		}
		text := model.editor.expandPastes(line)
		return model.scheduleAction(func() { model.submit(line, text) })
	case "ctrl+d":
		if len(model.editor.text) == 0 {
			return model.scheduleAction(model.exit)
		}
	}
	model.editor.handleKey(key)
	return nil
}

// scheduleAction returns a command that runs action after all earlier actions. An action
// can print, so it cannot run in the event loop; and Bubble Tea does not order commands.
func (model *inputModel) scheduleAction(action func()) tea.Cmd {
	previousDone := model.lastActionDone
	done := make(chan struct{})
	model.lastActionDone = done
	return func() tea.Msg {
		defer close(done)
		if previousDone != nil {
			<-previousDone
		}
		action()
		return nil
	}
}

// View implements tea.Model. It wraps the input line, and scrolls it if it is taller than the pane.
func (model *inputModel) View() tea.View {
	label := lipgloss.NewStyle().Bold(model.label == labelApproval).Render(string(model.label))
	text := string(model.editor.text) + " " // the space is the cursor's cell at the end of the line
	rows := model.wrapRows(label + text)
	// The cursor is on the last character of the text up to and including its own cell.
	throughCursor := []rune(text)[:model.editor.cursor+1]
	rowsThroughCursor := model.wrapRows(label + string(throughCursor))
	cursorRow := len(rowsThroughCursor) - 1
	cursorColumn := lipgloss.Width(rowsThroughCursor[cursorRow]) - lipgloss.Width(string(throughCursor[model.editor.cursor]))
	if model.height > 0 && len(rows) > model.height {
		firstRow := max(0, cursorRow-model.height+1)
		rows = rows[firstRow : firstRow+model.height]
		cursorRow -= firstRow
	}
	view := tea.NewView(strings.Join(rows, "\n"))
	view.Cursor = tea.NewCursor(cursorColumn, cursorRow)
	return view
}

func (model *inputModel) wrapRows(text string) []string {
	return strings.Split(ansi.Hardwrap(text, model.width, true), "\n")
}
