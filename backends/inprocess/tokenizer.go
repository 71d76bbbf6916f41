package inprocess

import (
	"iter"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	pasteStart = "\x1b[200~"
	pasteEnd   = "\x1b[201~"
	focusIn    = "\x1b[I"
	focusOut   = "\x1b[O"
)

const (
	// sequenceTimeout is how long to wait for the rest of an escape sequence.
	sequenceTimeout = 50 * time.Millisecond
	// pasteTimeout is the idle time that ends a paste with no pasteEnd.
	pasteTimeout = 2 * time.Second
	// maxTokenBytes exceeds the length of any key or reply.
	maxTokenBytes = 512
)

// token is a key, a report from the terminal, or a chunk of pasted text.
type token struct {
	text   string
	pasted bool
}

// tokenizer splits terminal input into tokens, whose concatenation equals the input.
type tokenizer struct {
	buffered string // an incomplete token
	inPaste  bool
}

// splitChunk yields the tokens that chunk completes. The caller must consume all of them.
func (t *tokenizer) splitChunk(chunk string) iter.Seq[token] {
	return func(yield func(token) bool) {
		// A chunk that is only ESC is the Esc key, and must not wait for sequenceTimeout.
		isEscapeKey := t.buffered == "" && chunk == "\x1b"
		t.buffered += chunk
		for t.buffered != "" {
			pasted := t.inPaste && !strings.HasPrefix(t.buffered, pasteEnd)
			var length int
			switch {
			case pasted:
				length = measurePastedText(t.buffered)
			case isEscapeKey:
				length = 1
			default:
				length = measureToken(t.buffered)
			}
			if length == 0 {
				return
			}
			text := t.buffered[:length]
			t.buffered = t.buffered[length:]
			t.inPaste = pasted || text == pasteStart
			if !yield(token{text, pasted}) {
				return
			}
		}
	}
}

// startFlushTimer returns a channel that fires when flushBuffer is due, or nil if no token or paste is incomplete.
func (t *tokenizer) startFlushTimer() <-chan time.Time {
	switch {
	case t.inPaste:
		return time.After(pasteTimeout)
	case t.buffered != "":
		return time.After(sequenceTimeout)
	}
	return nil
}

// flushBuffer resets the tokenizer and yields the incomplete token, if any.
func (t *tokenizer) flushBuffer() iter.Seq[token] {
	incomplete := token{t.buffered, t.inPaste}
	*t = tokenizer{}
	return func(yield func(token) bool) {
		if incomplete.text != "" {
			yield(incomplete)
		}
	}
}

// measurePastedText returns the length of the prefix of input that cannot be part of pasteEnd.
func measurePastedText(input string) int {
	if end := strings.Index(input, pasteEnd); end >= 0 {
		return end
	}
	if lastEscape := strings.LastIndexByte(input, '\x1b'); lastEscape >= 0 && strings.HasPrefix(pasteEnd, input[lastEscape:]) {
		return lastEscape
	}
	return len(input)
}

// measureToken returns the length of the first token in input, or 0 if it may be incomplete.
func measureToken(input string) int {
	if input[0] != '\x1b' {
		if !utf8.FullRuneInString(input) {
			return 0
		}
		_, size := utf8.DecodeRuneInString(input)
		return size
	}
	switch {
	case len(input) < 2:
		return 0
	case input[1] < ' ' && input[1] != '\r' || input[1] >= utf8.RuneSelf:
		return 1
	case !strings.Contains("[O]P", input[1:2]):
		return 2
	case len(input) < 3:
		return 0
	case strings.HasPrefix(input, legacyMousePrefix):
		if len(input) < legacyMouseReportLength {
			return 0
		}
		return legacyMouseReportLength
	case input[1] == ']' && (input[2] < '0' || input[2] > '9'), input[1] == 'P' && input[2] != '>':
		return 2 // Alt+] or Alt+P
	}
	isControlString := input[1] == ']' || input[1] == 'P'
	for index := 2; index < len(input); index++ {
		switch char := input[index]; {
		case isControlString && (char == '\a' || input[index-1:index+1] == "\x1b\\"), !isControlString && char >= '@':
			return index + 1
		case !isControlString && char < ' ', index == maxTokenBytes:
			return index
		}
	}
	return 0
}
