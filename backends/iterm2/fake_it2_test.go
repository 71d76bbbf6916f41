package iterm2_test

import (
	"testing"

	"teams/internal/testenv"
)

func TestFakeIt2ExitCodes(t *testing.T) {
	f := newFixture(t, "sh", "")
	callerID := f.app.CallerSessionID
	for _, testCase := range []struct {
		args            []string
		python, bundled int
	}{
		{[]string{"session", "close", "-f", "-s", "missing"}, 3, 3},
		{[]string{"session", "get-var", "-s", "missing", "user.x"}, 3, 1},
		{[]string{"session", "set-name", "-s", "missing", "x"}, 3, 1},
		{[]string{"tab", "new", "-w", "missing"}, 3, 1},
		{[]string{"session", "close", "-s", callerID}, 1, 1},
		{[]string{"session", "focus", "-s", callerID}, 2, 64},
		{[]string{"session", "run", "two", "words", "-s", callerID}, 2, 64},
		{[]string{"session", "kill"}, 2, 64},
	} {
		for variant, expected := range map[testenv.It2Variant]int{testenv.PythonIt2: testCase.python, testenv.BundledIt2: testCase.bundled} {
			f.selectIt2(variant)
			if actual := f.Run("it2", testCase.args...).ExitCode; actual != expected {
				t.Errorf("%s it2 %q exited with %d, expected %d", variant, testCase.args, actual, expected)
			}
		}
	}
}

func TestFakeIt2VariableEncoding(t *testing.T) {
	f := newFixture(t, "sh", "")
	for _, testCase := range []struct {
		writer, reader  testenv.It2Variant
		value, expected string
	}{
		{testenv.PythonIt2, testenv.PythonIt2, "lead", "lead"},
		{testenv.PythonIt2, testenv.BundledIt2, "lead", `"lead"`},
		{testenv.BundledIt2, testenv.BundledIt2, "lead", "Variable 'user.x' not set"},
		{testenv.BundledIt2, testenv.BundledIt2, "1", "1"},
		{testenv.BundledIt2, testenv.PythonIt2, "2", "2"},
	} {
		f.selectIt2(testCase.writer)
		f.MustRun("it2", "session", "set-var", "-s", f.app.CallerSessionID, "user.x", testCase.value)
		f.selectIt2(testCase.reader)
		if actual := f.MustRun("it2", "session", "get-var", "-s", f.app.CallerSessionID, "user.x"); actual != testCase.expected {
			t.Errorf("%+v: get-var printed %q", testCase, actual)
		}
	}
}
