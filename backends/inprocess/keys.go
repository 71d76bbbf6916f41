package inprocess

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Codes of keys that have no character.
const (
	keyUp rune = -1 - iota
	keyDown
	keyPageUp
	keyPageDown
	keyModifier // such as Shift alone, which the kitty protocol can report
)

const (
	keyEnter  = '\r'
	keyEscape = '\x1b'
)

// Modifier bits, as terminals encode them.
const (
	modifierShift = 1
	modifierCtrl  = 4
	modifierLocks = 64 | 128 // Caps Lock and Num Lock
)

// Key and event codes of the kitty keyboard protocol.
const (
	kittyKeypadEnter   = 57414
	kittyKeypadUp      = 57419
	kittyKeypadDown    = 57420
	kittyFirstModifier = 57441
	kittyLastModifier  = 57454
	kittyReleaseEvent  = 3
)

const lastLatinRune = 0x24f

// key is a key press. The zero key has no binding.
type key struct {
	code      rune
	modifiers int
}

// parseKey parses a token in any of the three encodings that a member can request:
// legacy, xterm's modifyOtherKeys, and the kitty protocol.
func parseKey(text string) (parsed key, isRelease bool) {
	if char, size := utf8.DecodeRuneInString(text); size == len(text) {
		if char < ' ' && char != keyEnter && char != keyEscape {
			return key{unicode.ToLower(char + '@'), modifierCtrl}, false
		}
		return key{code: char}, false
	}
	if !strings.HasPrefix(text, "\x1b[") && !strings.HasPrefix(text, "\x1bO") || len(text) < 3 {
		return key{}, false
	}
	params := text[2 : len(text)-1]
	finalByte := text[len(text)-1]
	keyNumber := parseParam(params, 0, 0)
	parsed.modifiers = max(parseParam(params, 1, 0)-1, 0) &^ modifierLocks
	switch {
	case finalByte == 'A', finalByte == 'u' && keyNumber == kittyKeypadUp:
		parsed.code = keyUp
	case finalByte == 'B', finalByte == 'u' && keyNumber == kittyKeypadDown:
		parsed.code = keyDown
	case finalByte == '~' && keyNumber == 5:
		parsed.code = keyPageUp
	case finalByte == '~' && keyNumber == 6:
		parsed.code = keyPageDown
	case finalByte == '~' && keyNumber == 27: // modifyOtherKeys
		parsed.code = rune(parseParam(params, 2, 0))
	case finalByte != 'u':
	case keyNumber == kittyKeypadEnter:
		parsed.code = keyEnter
	case keyNumber >= kittyFirstModifier && keyNumber <= kittyLastModifier:
		parsed.code = keyModifier
	case keyNumber > lastLatinRune && parseParam(params, 0, 2) != 0: // a non-Latin layout: use the base layout key
		parsed.code = rune(parseParam(params, 0, 2))
	default:
		parsed.code = rune(keyNumber)
	}
	return parsed, parseParam(params, 1, 1) == kittyReleaseEvent
}

// parseParam returns one number of a list such as "93:125;5:1", or 0 if it is absent or invalid.
func parseParam(params string, paramIndex, subparamIndex int) int {
	value, err := strconv.Atoi(getField(getField(params, ";", paramIndex), ":", subparamIndex))
	if err != nil {
		return 0
	}
	return value
}

// getField returns the field of text at index, or "".
func getField(text, separator string, index int) string {
	for range index {
		_, text, _ = strings.Cut(text, separator)
	}
	field, _, _ := strings.Cut(text, separator)
	return field
}
