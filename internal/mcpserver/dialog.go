package mcpserver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The ways in which a dialog ends without a selection.
var (
	errDismissed    = errors.New("the dialog was dismissed")
	errDeclined     = errors.New("the dialog was declined") // by its button, or in some releases by Esc
	errPaneTooSmall = errors.New("the pane became too small for the dialog")
)

// rowsPerPage is the maximum number of text rows in one dialog.
const rowsPerPage = 300

// dialogPresenter shows dialogs in the agent's TUI through MCP elicitation. They are not
// visible to the model.
type dialogPresenter struct {
	session        *mcp.ServerSession
	getPaneSize    func() paneSize
	resized        <-chan os.Signal
	agentStartedAt time.Time
}

// menu is a text and the choices that the user has for it.
type menu struct {
	title          string
	text           string
	preserveSpaces bool // every space in text is significant
	choices        []string
}

// showMenu returns the index of the user's choice. The choices are offered only below the
// complete text, laid out for the size that the pane has when one is selected.
func (p *dialogPresenter) showMenu(ctx context.Context, content menu) (int, error) {
	for {
		choice, err := p.showMenuAtSize(ctx, content, p.getPaneSize())
		if !errors.Is(err, errPaneTooSmall) {
			return choice, err
		}
	}
}

func (p *dialogPresenter) showMenuAtSize(ctx context.Context, content menu, size paneSize) (int, error) {
	if size.columns < minPaneColumns {
		isStillNarrow := func(current paneSize) bool { return current.columns < minPaneColumns }
		_, err := p.showList(ctx, []string{content.title, "Too narrow to show;", "see teams status."}, []string{"OK"}, isStillNarrow)
		if err != nil {
			return 0, err
		}
		return 0, errDismissed
	}
	message := append([]string{content.title}, wrapText(content.text, size.getMessageWidth(), content.preserveSpaces)...)
	messageFits := func(current paneSize) bool {
		return current.rows >= minPaneRows && len(message) <= maxMessageLines && fitsWidth(message, current.getMessageWidth())
	}
	if messageFits(size) {
		return p.showList(ctx, message, numberChoices(content.choices), messageFits)
	}
	return p.showPages(ctx, content, size)
}

// showPages shows a text that is too long for the dialog's message as rows of its list.
func (p *dialogPresenter) showPages(ctx context.Context, content menu, size paneSize) (int, error) {
	textRows := wrapText(content.text, size.getChoiceWidth(), content.preserveSpaces)
	pages := slices.Collect(slices.Chunk(textRows, rowsPerPage))
	pageIndex := 0
	for {
		page := pages[pageIndex]
		isLastPage := pageIndex == len(pages)-1
		actions := []string{"Next page"}
		if isLastPage {
			actions = content.choices
		}
		labels := slices.Clone(page)
		for _, action := range actions {
			// A key jumps to the item that starts with it. No key produces "»", so the user
			// must scroll past every row to reach an action.
			labels = append(labels, "» "+action)
		}
		hint := fmt.Sprintf("→ opens all %d lines; the answers are below them.", len(textRows))
		if len(pages) > 1 {
			hint = fmt.Sprintf("→ opens page %d of %d; the answers are below the last.", pageIndex+1, len(pages))
		}
		selectedIndex, err := p.showList(ctx, []string{content.title, hint}, labels, func(current paneSize) bool {
			return current.columns >= minPaneColumns && fitsWidth(page, current.getChoiceWidth())
		})
		switch {
		case err != nil:
			return 0, err
		case selectedIndex < len(page): // a text row is not a choice
		case isLastPage:
			return selectedIndex - len(page), nil
		default:
			pageIndex++
		}
	}
}

func numberChoices(choices []string) (labels []string) {
	for index, choice := range choices {
		labels = append(labels, fmt.Sprintf("%d. %s", index+1, choice))
	}
	return labels
}

// showList shows one dialog and returns the index of the selected label. It returns
// errPaneTooSmall once fitsPane is false. The list's values are random and it has no
// default, so a client that accepts forms automatically selects nothing.
func (p *dialogPresenter) showList(ctx context.Context, message, labels []string, fitsPane func(paneSize) bool) (int, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	watcherDone := make(chan struct{})
	defer func() {
		cancel(nil)
		<-watcherDone
	}()
	go func() {
		defer close(watcherDone)
		for fitsPane(p.getPaneSize()) {
			select {
			case <-p.resized:
			case <-ctx.Done():
				return
			}
		}
		cancel(errPaneTooSmall)
	}()
	nonce := rand.Text()[:8]
	list := &jsonschema.Schema{Type: "string", Title: "Answer"}
	for index, label := range labels {
		list.OneOf = append(list.OneOf, &jsonschema.Schema{Const: new(any(nonce + strconv.Itoa(index))), Title: label})
	}
	value, err := p.showForm(ctx, strings.Join(message, "\n"), list)
	if err != nil {
		return 0, err
	}
	if !fitsPane(p.getPaneSize()) {
		return 0, errPaneTooSmall
	}
	indexText, hasNonce := strings.CutPrefix(value, nonce)
	if !hasNonce {
		return 0, errDismissed
	}
	return strconv.Atoi(indexText)
}

// showTextInput returns one line of text from the user, which may be empty.
func (p *dialogPresenter) showTextInput(ctx context.Context, message, title string) (string, error) {
	text, err := p.showForm(ctx, message, &jsonschema.Schema{Type: "string", Title: title})
	return strings.TrimSpace(text), err
}

// showForm shows a form with one field and returns its value. It closes the form when ctx is done.
func (p *dialogPresenter) showForm(ctx context.Context, message string, field *jsonschema.Schema) (string, error) {
	const fieldName = "answer"
	form := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{fieldName: field}}
	if field.OneOf != nil {
		form.Required = []string{fieldName}
	}
	result, err := p.elicitWithRetry(ctx, &mcp.ElicitParams{Message: message, RequestedSchema: form})
	switch {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case err != nil:
		return "", err
	case result.Action == "decline":
		return "", errDeclined
	case result.Action != "accept":
		return "", errDismissed
	}
	value, _ := result.Content[fieldName].(string)
	return value, nil
}

// elicitWithRetry retries during the agent's startup. Claude Code 2.1.358 cancels each
// dialog immediately until its TUI is ready, and no event reports when that is.
func (p *dialogPresenter) elicitWithRetry(ctx context.Context, params *mcp.ElicitParams) (*mcp.ElicitResult, error) {
	const (
		startupPeriod        = 15 * time.Second
		maxAutoCancelLatency = time.Second
		retryDelay           = 100 * time.Millisecond
	)
	for {
		sentAt := time.Now()
		result, err := p.session.Elicit(ctx, params)
		if err != nil || result.Action != "cancel" {
			return result, err
		}
		if sentAt.Sub(p.agentStartedAt) > startupPeriod || time.Since(sentAt) > maxAutoCancelLatency {
			return result, nil
		}
		select {
		case <-time.After(retryDelay):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
