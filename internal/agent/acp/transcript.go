package acp

import (
	"fmt"
	"strings"

	"charm.land/lipgloss/v2"

	"teams/internal/logging"
	"teams/internal/sanitize"
)

type fontWeight int

const (
	weightNormal fontWeight = iota
	weightBold
	weightFaint
)

const (
	streamPrefix  = "  "
	maxLineLength = 400
)

func (pane *pane) streamResponse(chunk string) { pane.streamText(weightNormal, chunk) }
func (pane *pane) streamThought(chunk string)  { pane.streamText(weightFaint, chunk) }
func (pane *pane) printIncoming(text string) {
	pane.printBlock(weightFaint, "| ", truncateLines(text, 20))
}
func (pane *pane) printToolCall(title string) {
	pane.printBlock(weightBold, "* ", truncateLines(title, 3))
}
func (pane *pane) printToolResult(text string) {
	pane.printBlock(weightFaint, "    ", truncateLines(text, 5))
}
func (pane *pane) printNotice(text string) { pane.printBlock(weightFaint, "- ", text) }

// streamText buffers chunk and prints complete lines, because a printed line cannot be extended.
func (pane *pane) streamText(weight fontWeight, chunk string) {
	pane.mutex.Lock()
	defer pane.mutex.Unlock()
	if weight != pane.partialWeight {
		pane.flushPartialLine()
	}
	pane.partialLine += chunk
	pane.partialWeight = weight
	if completeLines, remainder, hasNewline := strings.CutLast(pane.partialLine, "\n"); hasNewline {
		pane.writeLines(weight, streamPrefix, completeLines+"\n")
		pane.partialLine = remainder
	}
}

func (pane *pane) printBlock(weight fontWeight, prefix, text string) {
	pane.mutex.Lock()
	defer pane.mutex.Unlock()
	pane.flushPartialLine()
	pane.writeLines(weight, prefix, text)
}

func (pane *pane) flushPartialLine() {
	pane.writeLines(pane.partialWeight, streamPrefix, pane.partialLine)
	pane.partialLine = ""
}

// writeLines is the only output path of the transcript. It sanitizes text and prefixes every
// line, so that agent output cannot imitate an approval request. The caller holds the mutex.
func (pane *pane) writeLines(weight fontWeight, prefix, text string) {
	if text == "" {
		return
	}
	style := lipgloss.NewStyle().Bold(weight == weightBold).Faint(weight == weightFaint)
	var lines []string
	for line := range strings.Lines(sanitize.Text(text)) {
		line = prefix + strings.TrimSuffix(line, "\n")
		if pane.program != nil {
			line = style.Render(line)
		}
		lines = append(lines, line)
	}
	block := strings.Join(lines, "\n")
	if pane.program != nil {
		pane.program.Println(block)
		return
	}
	_, err := fmt.Fprintln(pane.logOutput, block)
	logging.DebugOnError(err, "write ACP transcript")
}

// truncateLines returns the first maxLines lines of text, and the number omitted.
func truncateLines(text string, maxLines int) string {
	var result strings.Builder
	lineCount := 0
	for line := range strings.Lines(strings.TrimSpace(text)) {
		lineCount++
		if lineCount > maxLines {
			continue
		}
		if len(line) > maxLineLength {
			line = sanitize.Line(line, maxLineLength) + "\n"
		}
		result.WriteString(line)
	}
	if lineCount > maxLines {
		fmt.Fprintf(&result, "… %d more lines", lineCount-maxLines)
	}
	return result.String()
}
