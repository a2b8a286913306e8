package api

import (
	"errors"
	"fmt"
)

// A Code says what kind of failure an [Error] is, in a way that survives a socket.
type Code string

// The kinds of failure.
const (
	Invalid     Code = "invalid"     // the request is malformed
	NotFound    Code = "not_found"   // no such thing in this tenant
	Denied      Code = "denied"      // the caller may not do this
	Conflict    Code = "conflict"    // the thing is not in a state that allows this
	TooLarge    Code = "too_large"   // past a stated limit
	Unavailable Code = "unavailable" // the core, its store or its disk failed
)

// An Error is a failure whose message names the cause and is fit to show.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an [*Error].
func Errorf(code Code, format string, args ...any) error {
	return &Error{code, fmt.Sprintf(format, args...)}
}

// CodeOf returns err's code: none for nil, and [Unavailable] if it has no other.
func CodeOf(err error) Code {
	if err == nil {
		return ""
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return Unavailable
}
