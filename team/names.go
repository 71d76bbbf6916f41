package team

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"teams/internal/errkind"
)

// Reserved names.
const (
	DefaultLeadName = "team-lead" // the lead that a team starts with
	LeadAlias       = "lead"      // the current lead
	Everyone        = "all"       // every member except the sender
	User            = "human"     // a caller outside every member
	System          = "teams"     // the sender of notices
)

// UserAlias means User as a recipient, unless a member has that name.
const UserAlias = "user"

// MaxNameBytes limits the name of a team or a member.
const MaxNameBytes = 64

// NormalizeName returns the canonical form of a team or member name: lower case,
// with "-" for spaces. The result is safe as a file name.
func NormalizeName(input string) (string, error) {
	name := strings.ToLower(strings.Join(strings.Fields(norm.NFC.String(input)), "-"))
	switch {
	case name == "":
		return "", errkind.Usage.Errorf("a name cannot be empty")
	case len(name) > MaxNameBytes:
		return "", errkind.Usage.Errorf("the name %.20q… is longer than %d bytes", input, MaxNameBytes)
	case strings.ContainsAny(name, `/\`):
		return "", errkind.Usage.Errorf("the name %q contains a path separator", input)
	case name[0] == '.' || name[0] == '-':
		return "", errkind.Usage.Errorf("the name %q starts with %q", input, name[:1])
	}
	for _, character := range name {
		if !isNameRune(character) {
			return "", errkind.Usage.Errorf("the name %q contains %q; use letters, digits, '-', '_' and '.'", input, character)
		}
	}
	return name, nil
}

func isNameRune(character rune) bool {
	return unicode.In(character, unicode.Letter, unicode.Digit, unicode.Mark) || strings.ContainsRune("-_.", character)
}

// NormalizeMemberName is NormalizeName for a new member. It rejects reserved names.
func NormalizeMemberName(input string) (string, error) {
	name, err := NormalizeName(input)
	switch name {
	case LeadAlias, Everyone, User, System:
		return "", errkind.Usage.Errorf("the name %q is reserved; choose another", name)
	}
	return name, err
}

// matchesName reports whether input normalizes to name.
func matchesName(input, name string) bool {
	normalized, err := NormalizeName(input)
	return err == nil && normalized == name
}
