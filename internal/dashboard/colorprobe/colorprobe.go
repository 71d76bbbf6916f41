// Package colorprobe suppresses the terminal probe that Lip Gloss runs during package initialization.
//
// The initializer of lipgloss.Writer loads the terminfo database if stdout is a terminal, and
// inside tmux it also runs `tmux info`, with no timeout. Every teams command would pay for that,
// although none uses lipgloss.Writer. The probe is skipped if NO_COLOR is set, so this package
// sets the variable until RestoreEnvironment is called.
//
// This package must import only syscall. Go initializes packages whose imports are ready in
// import path order, so it then precedes time, which Lip Gloss imports through os.
package colorprobe

import "syscall"

const noColorVar = "NO_COLOR"

var (
	originalValue string
	wasSet        bool
	overrideErr   error
)

func init() {
	originalValue, wasSet = syscall.Getenv(noColorVar)
	overrideErr = syscall.Setenv(noColorVar, "1")
}

// RestoreEnvironment gives NO_COLOR its original value. Call it from the init function of a
// package that imports Lip Gloss.
func RestoreEnvironment() error {
	switch {
	case overrideErr != nil:
		return overrideErr
	case wasSet:
		return syscall.Setenv(noColorVar, originalValue)
	}
	return syscall.Unsetenv(noColorVar)
}
