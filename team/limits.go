package team

import (
	"strings"
	"unicode/utf8"

	"teams/internal/errkind"
)

// Limits. Input that exceeds one is rejected.
const (
	MaxMembers        = 256
	DefaultSpawnLimit = 8 // running members beyond which agents cannot spawn more
	MaxTextBytes      = 256 << 10
	MaxInboxMessages  = 1000
	MaxTasks          = 10_000
	MaxFileBytes      = 4 << 20 // a team file or a settings file
)

// CheckText returns a usage error, which names fieldName, if text is too long or is not UTF-8.
func CheckText(fieldName, text string) error {
	switch {
	case len(text) > MaxTextBytes:
		return errkind.Usage.Errorf("%s is over the limit of %d KB; put it in a file and name the file", fieldName, MaxTextBytes>>10)
	case !utf8.ValidString(text):
		return errkind.Usage.Errorf("%s is not UTF-8 text", fieldName)
	}
	return nil
}

// Truncate returns at most maxBytes of text as valid UTF-8, with a marker if it was shortened.
func Truncate(text string, maxBytes int) string {
	const marker = "… [cut]"
	if len(text) > maxBytes {
		text = text[:max(0, maxBytes-len(marker))] + marker
	}
	return strings.ToValidUTF8(text, "")
}
