package logging

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func readLog(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestLevelSelectsRecords(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	for level, expectedCount := range map[string]int{"": 1, "DEBUG": 2} {
		t.Setenv(LevelVar, level)
		directory := filepath.Join(t.TempDir(), "logs")
		UseDirectory(directory, "test")
		WarnOnError(nil, "succeed")
		WarnOnError(errors.New("cause"), "write")
		DebugOnError(errors.New("cause"), "probe")
		if content := readLog(t, filepath.Join(directory, FileName)); strings.Count(content, `"error":"cause"`) != expectedCount {
			t.Errorf("level %q: expected %d records, got\n%s", level, expectedCount, content)
		}
	}
}

func TestRotationRetainsOneOlderFile(t *testing.T) {
	file := RotatingFile{Path: filepath.Join(t.TempDir(), "log"), MaxBytes: 2}
	for _, text := range []string{"a", "b", "c", "d", "e"} {
		if _, err := file.Write([]byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	if actual := readLog(t, file.Path+RotatedSuffix) + "|" + readLog(t, file.Path); actual != "cd|e" {
		t.Errorf("got %q, expected %q", actual, "cd|e")
	}
}
