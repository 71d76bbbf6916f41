package acp

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"

	"teams/internal/sanitize"
)

const maxInlinePasteBytes = 200

// lineEditor is a single-line buffer with Emacs key bindings and history. It replaces
// bubbles/textinput, whose clipboard dependency searches PATH at every process start.
type lineEditor struct {
	text   []rune
	cursor int // an index in text, or len(text)

	history      []string
	historyDepth int    // how many entries back text is; 0 for the draft
	draft        string // the unsent line, while a history entry is shown

	pasteReplacements []string // pairs of placeholder and content
}

func (editor *lineEditor) handleKey(key tea.KeyPressMsg) {
	previousIndex := max(0, editor.cursor-1)
	nextIndex := min(len(editor.text), editor.cursor+1)
	switch key.Keystroke() {
	case "left", "ctrl+b":
		editor.cursor = previousIndex
	case "right", "ctrl+f":
		editor.cursor = nextIndex
	case "alt+left", "ctrl+left", "alt+b":
		editor.cursor = editor.findPreviousWord()
	case "alt+right", "ctrl+right", "alt+f":
		editor.cursor = editor.findNextWord()
	case "home", "ctrl+a":
		editor.cursor = 0
	case "end", "ctrl+e":
		editor.cursor = len(editor.text)
	case "backspace", "shift+backspace", "ctrl+h":
		editor.deleteRange(previousIndex, editor.cursor)
	case "delete", "ctrl+d":
		editor.deleteRange(editor.cursor, nextIndex)
	case "ctrl+w", "alt+backspace":
		editor.deleteRange(editor.findPreviousWord(), editor.cursor)
	case "ctrl+u":
		editor.deleteRange(0, editor.cursor)
	case "ctrl+k":
		editor.deleteRange(editor.cursor, len(editor.text))
	case "up", "ctrl+p":
		editor.showHistoryEntry(editor.historyDepth + 1)
	case "down", "ctrl+n":
		editor.showHistoryEntry(editor.historyDepth - 1)
	default:
		editor.insertText(sanitize.Text(key.Text))
	}
}

func (editor *lineEditor) setText(text string) {
	editor.text = []rune(text)
	editor.cursor = len(editor.text)
}

func (editor *lineEditor) insertText(text string) {
	inserted := []rune(text)
	editor.text = slices.Insert(editor.text, editor.cursor, inserted...)
	editor.cursor += len(inserted)
}

func (editor *lineEditor) deleteRange(start, end int) {
	editor.text = slices.Delete(editor.text, start, end)
	editor.cursor = start
}

func (editor *lineEditor) isWordStart(index int) bool {
	return editor.text[index] != ' ' && editor.text[index-1] == ' '
}

func (editor *lineEditor) findPreviousWord() int {
	for index := editor.cursor - 1; index > 0; index-- {
		if editor.isWordStart(index) {
			return index
		}
	}
	return 0
}

func (editor *lineEditor) findNextWord() int {
	for index := editor.cursor + 1; index < len(editor.text); index++ {
		if editor.isWordStart(index) {
			return index
		}
	}
	return len(editor.text)
}

func (editor *lineEditor) showHistoryEntry(depth int) {
	if depth < 0 || depth > len(editor.history) {
		return
	}
	if editor.historyDepth == 0 {
		editor.draft = string(editor.text)
	}
	editor.historyDepth = depth
	if depth == 0 {
		editor.setText(editor.draft)
		return
	}
	editor.setText(editor.history[len(editor.history)-depth])
}

// commitLine clears the buffer and returns its trimmed text, which it adds to the history.
func (editor *lineEditor) commitLine() string {
	line := strings.TrimSpace(string(editor.text))
	if line != "" {
		editor.history = append(editor.history, line)
	}
	editor.historyDepth = 0
	editor.setText("")
	return line
}

// insertPaste inserts content, or a placeholder if content is long or has control characters.
func (editor *lineEditor) insertPaste(content string) {
	if len(content) <= maxInlinePasteBytes && !strings.ContainsFunc(content, unicode.IsControl) && sanitize.Text(content) == content {
		editor.insertText(content)
		return
	}
	placeholder := fmt.Sprintf("[paste %d]", len(editor.pasteReplacements)/2+1)
	content = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(content)
	editor.pasteReplacements = append(editor.pasteReplacements, placeholder, content)
	editor.insertText(placeholder)
}

// expandPastes replaces each placeholder in line with its content.
func (editor *lineEditor) expandPastes(line string) string {
	return strings.NewReplacer(editor.pasteReplacements...).Replace(line)
}
