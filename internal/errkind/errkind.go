// Package errkind classifies errors. The kind of an error is the exit code that it causes.
package errkind

import (
	"errors"
	"fmt"
)

// Kind is the class of an error. Its value is the exit code.
type Kind int

// The kinds. An unclassified error has the kind Failed.
const (
	Failed      Kind = 1 // the operation failed
	Usage       Kind = 2 // bad usage or input
	Unavailable Kind = 3 // the requested mode is unavailable
	Denied      Kind = 4 // a gate, a permission or a rule denied the operation
	NotFound    Kind = 5 // the team, task or message does not exist
	Limit       Kind = 6 // the budget or the time limit was reached
	Timeout     Kind = 5 // a wait timed out
)

type kindError struct {
	error
	kind Kind
}

func (e kindError) Unwrap() error { return e.error }

// Errorf is fmt.Errorf for an error of this kind.
func (k Kind) Errorf(format string, args ...any) error {
	return kindError{fmt.Errorf(format, args...), k}
}

// KindOf returns the outermost kind in err's chain, or 0 for nil.
func KindOf(err error) Kind {
	if err == nil {
		return 0
	}
	if classified, ok := errors.AsType[kindError](err); ok {
		return classified.kind
	}
	return Failed
}
