package testenv

import (
	"fmt"
	"slices"
	"sync"
)

// StandaloneT is a T for a program that is not a test. Code that can call Fatalf must run inside RunStep.
type StandaloneT struct {
	mu       sync.Mutex
	cleanups []func()
}

// fatalError is the panic value with which Fatalf aborts a step.
type fatalError struct{ error }

// Helper implements T.
func (*StandaloneT) Helper() {}

// Fatalf implements T.
func (*StandaloneT) Fatalf(format string, args ...any) {
	panic(fatalError{fmt.Errorf(format, args...)})
}

// Cleanup implements T.
func (s *StandaloneT) Cleanup(cleanup func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cleanups = append(s.cleanups, cleanup)
}

// Close runs the cleanup functions in reverse order of registration.
func (s *StandaloneT) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	s.cleanups = nil
}

// RunStep calls step, and returns the error of a StandaloneT.Fatalf call that aborts it.
func RunStep(step func()) (err error) {
	defer func() {
		switch recovered := recover().(type) {
		case nil:
		case fatalError:
			err = recovered.error
		default:
			panic(recovered)
		}
	}()
	step()
	return nil
}
