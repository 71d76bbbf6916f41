package proc

import (
	"context"
	"errors"
)

// Watch is not implemented on Linux, where EnableSubreaper keeps every orphan in the process tree.
func (t *Tracker) Watch(context.Context) error { return errors.ErrUnsupported }
