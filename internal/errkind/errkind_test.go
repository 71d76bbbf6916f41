package errkind

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"
)

func TestKindOf(t *testing.T) {
	for name, testCase := range map[string]struct {
		err      error
		expected Kind
	}{
		"nil":          {nil, 0},
		"unclassified": {fs.ErrClosed, Failed},
		"wrapped":      {fmt.Errorf("claim task: %w", Denied.Errorf("blocked")), Denied},
		"reclassified": {Usage.Errorf("parse flag: %w", NotFound.Errorf("no team")), Usage},
	} {
		if actual := KindOf(testCase.err); actual != testCase.expected {
			t.Errorf("%s: got kind %d, expected %d", name, actual, testCase.expected)
		}
	}
}

func TestErrorfPreservesChain(t *testing.T) {
	err := NotFound.Errorf("open team: %w", fs.ErrNotExist)
	if !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%v does not wrap fs.ErrNotExist", err)
	}
}
