// Package gtask is what the kinds that call Google Cloud share: where they work, how they label it, and how one
// attempt keeps to one job.
package gtask

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/junban-run/junban/internal/expr"
	"github.com/junban-run/junban/tasks"
)

// Place is the keys that say where a task works.
type Place struct {
	Project  string `json:"project" doc:"The Google Cloud project. Defaults to the stage's."`
	Location string `json:"location" doc:"The region, such as asia-northeast1. Defaults to the stage's location."`
}

// Names go into URLs and host names as they stand.
const (
	projectForm  = `^[A-Za-z0-9][\w.:-]*$`
	locationForm = `^[A-Za-z0-9-]*$`
)

// Resolve falls back on the stage's settings. The location may stay empty.
func (p Place) Resolve(attempt *tasks.Attempt) (Place, error) {
	p = Place{cmp.Or(p.Project, attempt.Project), cmp.Or(p.Location, attempt.Location)}
	switch {
	case p.Project == "":
		return p, errors.New("no Google Cloud project: set `project` on the task, or on the stage in junban.yaml")
	case !Matches(projectForm, p.Project):
		return p, fmt.Errorf("project: %q is not a project ID", p.Project)
	case !Matches(locationForm, p.Location):
		return p, fmt.Errorf("location: %q is not a location, such as asia-northeast1", p.Location)
	}
	return p, nil
}

// ResolveRegion is Resolve for a service that needs a region.
func (p Place) ResolveRegion(attempt *tasks.Attempt) (Place, error) {
	p, err := p.Resolve(attempt)
	switch {
	case err != nil:
		return p, err
	case p.Location == "":
		return p, errors.New("no region: set `location` on the task, or on the stage in junban.yaml")
	case !strings.Contains(p.Location, "-"):
		return p, fmt.Errorf("location: %q is not a region; set `location` on the task to one such as us-central1", p.Location)
	}
	return p, nil
}

// Matches compiles its pattern on first use, which keeps that work out of every process's start.
func Matches(pattern, text string) bool {
	compiled, ok := patterns.Load(pattern)
	if !ok {
		compiled, _ = patterns.LoadOrStore(pattern, regexp.MustCompile(pattern))
	}
	return compiled.(*regexp.Regexp).MatchString(text)
}

var patterns sync.Map

// IfKnown checks text unless it still holds an expression, as it may during validation. Since data can look like
// an expression too, Start must check again whatever keeps text from being read as code.
func IfKnown(text string, check func(string) error) error {
	if text == "" || expr.Has(text) {
		return nil
	}
	return check(text)
}

// CheckURI refuses known text that does not name something in Cloud Storage.
func CheckURI(key, uri string) error {
	return IfKnown(uri, func(uri string) error {
		if !Matches(`^gs://[^/*]+/.`, uri) {
			return fmt.Errorf("%s: %q is not of the form gs://BUCKET/PATH", key, uri)
		}
		return nil
	})
}

// Given counts the settings that are present, for keys that exclude one another.
func Given(present ...bool) (count int) {
	for _, is := range present {
		if is {
			count++
		}
	}
	return count
}
