package numfmt

import (
	"math"
	"testing"
	"time"
)

func TestFormatting(t *testing.T) {
	for _, testCase := range []struct{ actual, expected string }{
		{FormatInt(999), "999"},
		{FormatInt(1234567), "1,234,567"},
		{FormatInt(-123456), "-123,456"},
		{FormatCompact(999), "999"},
		{FormatCompact(12345), "12.3k"},
		{FormatCompact(999_499), "999k"},
		{FormatCompact(999_999), "1M"},
		{FormatCompact(math.MaxInt64), "9.22E"},
		{FormatUSD(0), ""},
		{FormatUSD(0.001), "<$0.01"},
		{FormatUSD(1.5), "$1.50"},
		{FormatDuration(0), "0s"},
		{FormatDuration(1500 * time.Millisecond), "1.5s"},
		{FormatDuration(59600 * time.Millisecond), "1m 00s"},
		{FormatDuration(26*time.Hour + 5*time.Minute), "26h 05m"},
		{Pluralize(1, "task"), "1 task"},
		{Pluralize(3000, "task"), "3,000 tasks"},
	} {
		if testCase.actual != testCase.expected {
			t.Errorf("got %q, expected %q", testCase.actual, testCase.expected)
		}
	}
}
