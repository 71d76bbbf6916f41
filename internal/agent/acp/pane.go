package acp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"golang.org/x/term"

	"teams/team"
)

// inputLabel precedes the input line and shows the member's state.
type inputLabel string

const (
	labelStarting inputLabel = "starting > "
	labelIdle     inputLabel = "> "
	labelWorking  inputLabel = "working (Esc interrupts) > "
	labelApproval inputLabel = "Allow? y, or n and a reason > "
)

// paneHandlers receive the user's actions.
type paneHandlers struct {
	sendText  func(text string)
	interrupt func()
	exit      func()
}

// pane is a transcript in the terminal's scrollback above an input line. Without a call
// to start it is headless, and writes only the transcript, unstyled, to logOutput.
type pane struct {
	logOutput io.Writer
	handlers  paneHandlers
	program   *tea.Program // nil when headless
	runResult chan error

	// mutex orders output and guards the fields below. It is held during sends to
	// program, so inputModel.Update must never acquire it.
	mutex         sync.Mutex
	statusLabel   inputLabel
	partialLine   string // streamed text after the last newline
	partialWeight fontWeight
	approvals     []*paneApproval // only the first is shown
}

// paneApproval is an approval request that the user can answer in the pane.
type paneApproval struct {
	text     string
	response chan team.ApprovalResponse // has capacity 1
	cancel   context.CancelFunc         // called after a response is sent
}

// start takes over the terminal until stop is called.
func (pane *pane) start(handlers paneHandlers) error {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return errors.New("the pane's stdin is not a terminal")
	}
	pane.handlers = handlers
	pane.statusLabel = labelStarting
	pane.runResult = make(chan error, 1)
	model := &inputModel{label: labelStarting, submit: pane.handleLine, interrupt: handlers.interrupt, exit: handlers.exit}
	// The supervisor handles signals. A fixed profile avoids detection, which runs tmux.
	pane.program = tea.NewProgram(model, tea.WithoutSignalHandler(), tea.WithColorProfile(colorprofile.ANSI))
	go func() {
		_, err := pane.program.Run()
		pane.runResult <- err
		handlers.exit()
	}()
	pane.printNotice("Enter sends, Esc interrupts, /exit stops this member.")
	return nil
}

// stop restores the terminal, and returns the error that ended the UI, if any.
func (pane *pane) stop() error {
	if pane.program == nil {
		return nil
	}
	pane.program.Quit()
	if err := <-pane.runResult; err != nil {
		return fmt.Errorf("run the pane's UI: %w", err)
	}
	return nil
}

// handleLine echoes displayedLine and acts on text, which is displayedLine with its pastes expanded.
func (pane *pane) handleLine(displayedLine, text string) {
	pane.printBlock(weightNormal, "> ", displayedLine)
	if displayedLine == "/exit" || displayedLine == "/quit" {
		pane.handlers.exit()
		return
	}
	if !pane.tryAnswerApproval(text) {
		pane.handlers.sendText(text)
	}
}

// tryAnswerApproval reports whether line is a response to the displayed request, and if so sends it.
func (pane *pane) tryAnswerApproval(line string) bool {
	word, reason, _ := strings.Cut(line, " ")
	word = strings.ToLower(word)
	isYes := reason == "" && (word == "y" || word == "yes")
	isNo := word == "n" || word == "no"
	pane.mutex.Lock()
	defer pane.mutex.Unlock()
	if len(pane.approvals) == 0 || !isYes && !isNo {
		return false
	}
	approval := pane.approvals[0]
	select {
	case approval.response <- team.ApprovalResponse{Allow: isYes, Comment: reason}:
		approval.cancel()
	default: // it already has a response
	}
	return true
}

// addApproval shows approval once all earlier requests have been removed.
func (pane *pane) addApproval(approval *paneApproval) {
	pane.mutex.Lock()
	defer pane.mutex.Unlock()
	pane.approvals = append(pane.approvals, approval)
	if len(pane.approvals) == 1 {
		pane.showFirstApproval()
	}
}

func (pane *pane) removeApproval(approval *paneApproval) {
	pane.mutex.Lock()
	defer pane.mutex.Unlock()
	index := slices.Index(pane.approvals, approval)
	pane.approvals = slices.Delete(pane.approvals, index, index+1)
	if index == 0 {
		pane.showFirstApproval()
	}
}

func (pane *pane) showFirstApproval() {
	pane.flushPartialLine()
	if len(pane.approvals) > 0 {
		pane.writeLines(weightBold, "? ", pane.approvals[0].text)
	}
	pane.sendLabel()
}

// setStatusLabel sets the label that is shown while no approval request is pending.
func (pane *pane) setStatusLabel(label inputLabel) {
	pane.mutex.Lock()
	defer pane.mutex.Unlock()
	pane.statusLabel = label
	pane.flushPartialLine()
	pane.sendLabel()
}

func (pane *pane) sendLabel() {
	if pane.program == nil {
		return
	}
	if len(pane.approvals) > 0 {
		pane.program.Send(labelApproval)
		return
	}
	pane.program.Send(pane.statusLabel)
}
