package trocco

import (
	"context"
	"fmt"
	"strings"

	"github.com/junban-run/junban/tasks"
	"github.com/junban-run/junban/tasks/internal/request"
)

func (s *spec) api(method, path string) *request.Settings {
	return &request.Settings{
		URL: s.URL, Method: method, Path: path,
		Headers: map[string]string{"Authorization": "Token " + strings.TrimSpace(s.APIKey)},
	}
}

// get reads a JSON answer. A read that fails says nothing about the transfer, so it asks to be made again.
func (s *spec) get(ctx context.Context, attempt *tasks.Attempt, settings *request.Settings, target any) error {
	call, err := settings.Call(ctx, attempt)
	if err != nil {
		return err
	}
	call.Advice = s.advice
	reply, err := call.Send(ctx)
	if err != nil {
		return tasks.Again(err, 0)
	}
	if !reply.OK() {
		return tasks.Again(reply.Err(), reply.RetryAfter())
	}
	if err := reply.Decode(target); err != nil {
		return tasks.Again(err, 0)
	}
	return nil
}

func (s *spec) advice(reply *request.Reply) string {
	switch {
	case reply.Refused():
		return "check api_key, and grant it permission to run and read transfer jobs; the API needs the Advanced plan or higher"
	case reply.Gone():
		return fmt.Sprintf("check that definition %d exists, and that url is TROCCO's address in your region", s.Definition)
	}
	return ""
}
