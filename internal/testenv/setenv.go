package testenv

import (
	"os"
	"strings"
)

// ApplyToProcess replaces this process's environment with Vars until cleanup, for tests that
// call a package directly. Such a test cannot run in parallel.
func (e *Env) ApplyToProcess() {
	replaceEnviron := func(assignments []string) {
		os.Clearenv()
		for _, assignment := range assignments {
			key, value, _ := strings.Cut(assignment, "=")
			e.RequireNoError(os.Setenv(key, value))
		}
	}
	original := os.Environ()
	e.T.Cleanup(func() { replaceEnviron(original) })
	replaceEnviron(e.Vars)
}
