// Package problem defines the error that a person reads: a cause, and the next step.
package problem

import "errors"

// Error is a failure that forge foresaw. It crosses the supervisor's socket as JSON.
type Error struct {
	// Cause says what went wrong, in lower case and with no full stop.
	Cause string `json:"cause"`
	// Remedy is a whole sentence that gives the next step.
	Remedy string `json:"remedy,omitempty"`

	wrapped error
}

// New returns a failure with its remedy.
func New(cause, remedy string) error {
	return &Error{Cause: cause, Remedy: remedy}
}

// Wrap explains err, whose text follows the cause.
func Wrap(err error, cause, remedy string) error {
	return &Error{Cause: cause + ": " + err.Error(), Remedy: remedy, wrapped: err}
}

// From returns err's whole text with the nearest remedy in its chain, if there is one.
func From(err error) *Error {
	flat := &Error{Cause: err.Error(), wrapped: err}
	if inner, ok := errors.AsType[*Error](err); ok {
		flat.Remedy = inner.Remedy
	}
	return flat
}

func (e *Error) Error() string { return e.Cause }

func (e *Error) Unwrap() error { return e.wrapped }

// Classed returns err, with its own text and remedy, as one that errors.Is also takes for class.
func Classed(class, err error) error { return classed{err, class} }

type classed struct {
	error
	class error
}

func (e classed) Unwrap() []error { return []error{e.error, e.class} }
