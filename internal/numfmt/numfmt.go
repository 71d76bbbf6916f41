// Package numfmt formats counts, costs and durations for display.
package numfmt

import (
	"fmt"
	"strconv"
	"time"
)

// FormatInt formats value with thousands separators, as in "12,345".
func FormatInt(value int64) string {
	digits := strconv.FormatInt(value, 10)
	for index := len(digits) - 3; index > 0 && digits[index-1] != '-'; index -= 3 {
		digits = digits[:index] + "," + digits[index:]
	}
	return digits
}

// FormatCompact formats count in at most five characters, as in "12.3k".
func FormatCompact(count int64) string {
	if count < 1000 {
		return strconv.FormatInt(count, 10)
	}
	const suffixes = "kMGTPE"
	scaled := float64(count) / 1000
	suffixIndex := 0
	for scaled >= 999.5 {
		scaled /= 1000
		suffixIndex++
	}
	return fmt.Sprintf("%.3g%c", scaled, suffixes[suffixIndex])
}

// FormatUSD formats a cost in US dollars. It returns "" for 0, which means that no cost was reported.
func FormatUSD(dollars float64) string {
	switch {
	case dollars == 0:
		return ""
	case dollars < 0.01:
		return "<$0.01"
	}
	return fmt.Sprintf("$%.2f", dollars)
}

// FormatDuration formats duration in its two largest units, as in "3m 05s".
func FormatDuration(duration time.Duration) string {
	seconds := int(duration.Round(time.Second).Seconds())
	switch {
	case duration == 0:
		return "0s"
	case seconds < 10:
		return fmt.Sprintf("%.1fs", duration.Seconds())
	case seconds < 60:
		return fmt.Sprintf("%ds", seconds)
	case seconds < 3600:
		return fmt.Sprintf("%dm %02ds", seconds/60, seconds%60)
	}
	return fmt.Sprintf("%dh %02dm", seconds/3600, seconds/60%60)
}

// Pluralize formats count and a noun whose plural ends in "s", as in "1 task" or "2 tasks".
func Pluralize(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return FormatInt(int64(count)) + " " + noun
}
