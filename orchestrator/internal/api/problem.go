// Package api holds the requests and answers of the HTTP API. Their JSON names are promised to users.
package api

import (
	"errors"
	"fmt"
	"net/http"
)

// Problem is a refusal that changed nothing, in the shape of application/problem+json.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
}

func (p *Problem) Error() string { return p.Detail }

// IsFinal means that asking again would get the same refusal.
func IsFinal(err error) bool {
	problem, ok := errors.AsType[*Problem](err)
	return ok && problem.Status < http.StatusInternalServerError &&
		problem.Status != http.StatusTooManyRequests && problem.Status != http.StatusRequestTimeout
}

// Refuse makes a Problem with an HTTP status.
func Refuse(status int, format string, args ...any) *Problem {
	return &Problem{Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf(format, args...)}
}

// Invalid refuses a request that could never succeed.
func Invalid(format string, args ...any) *Problem {
	return Refuse(http.StatusBadRequest, format, args...)
}

// Forbidden refuses a caller who lacks the right.
func Forbidden(format string, args ...any) *Problem {
	return Refuse(http.StatusForbidden, format, args...)
}

// NotFound refuses a request for something that does not exist.
func NotFound(format string, args ...any) *Problem {
	return Refuse(http.StatusNotFound, format, args...)
}

// Conflict refuses a request that the present state does not allow.
func Conflict(format string, args ...any) *Problem {
	return Refuse(http.StatusConflict, format, args...)
}
