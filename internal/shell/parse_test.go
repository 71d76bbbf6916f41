package shell

import (
	"slices"
	"testing"
)

func TestSplitRemovesQuotes(t *testing.T) {
	quotedArgv := []string{"sh", "", "it's", "a\n\tb", `$HOME \ "*"`}
	for commandLine, expected := range map[string][]string{
		Join(quotedArgv):                    quotedArgv,
		`/bin/bash -lc ls`:                  {"/bin/bash", "-lc", "ls"},
		`sh -c "echo 'a' \"b\" \$c \n"' *'`: {"sh", "-c", `echo 'a' "b" $c \n *`},
		`a\ b \*`:                           {"a b", "*"},
	} {
		actual, err := Split(commandLine)
		if err != nil || !slices.Equal(actual, expected) {
			t.Errorf("Split(%q) = %q, %v; expected %q", commandLine, actual, err, expected)
		}
	}
}

func TestSplitRejectsNonLiteralCommandLines(t *testing.T) {
	for _, commandLine := range []string{
		"", "a; b", "a && b", "a | b", "a &", "! a", "a > b", "A=1 b", "a $B", `a "$(b)"`, "a $'b'", "a *", "a ~", "a {b,c}", "a 'b",
	} {
		if argv, err := Split(commandLine); err == nil {
			t.Errorf("Split(%q) = %q; expected an error", commandLine, argv)
		}
	}
}
