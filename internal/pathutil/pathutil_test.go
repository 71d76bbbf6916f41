package pathutil

import (
	"os"
	"testing"
)

func TestResolveFollowsDanglingSymlinksAndStopsAtLoops(t *testing.T) {
	directory := t.TempDir()
	for name, target := range map[string]string{"dangling": "missing/file", "loop": "loop/child"} {
		if err := os.Symlink(target, directory+"/"+name); err != nil {
			t.Fatal(err)
		}
	}
	if actual, expected := Resolve(directory+"/dangling"), directory+"/missing/file"; actual != expected {
		t.Errorf("got %q, expected %q", actual, expected)
	}
	if !IsWithin(directory, directory+"/loop") {
		t.Error("the symlink loop resolved outside its directory")
	}
}
