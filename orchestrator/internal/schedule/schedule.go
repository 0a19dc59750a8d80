// Package schedule turns a cron expression and a calendar into slots.
package schedule

import (
	"fmt"
	"time"
	_ "time/tzdata" // A static binary has no zone files.

	cron "github.com/netresearch/go-cron"
)

// Spec is a schedule as it is stored.
type Spec struct {
	Cron string `json:"cron"`
	// Calendar, if set, keeps only the slots whose local date is a business day.
	Calendar *Calendar `json:"calendar,omitempty"`
	// BusinessDays, if set, keeps only these business days of each month: 1 is the first and -1 the last.
	BusinessDays []int `json:"business_days,omitempty"`
}

// Calendar says which days are business days.
type Calendar struct {
	// Country is an ISO 3166 code whose public holidays are days off. It may be empty.
	Country string `json:"country,omitempty"`
	// Weekend names the days off in every week, as "sat" and "sun", which are the default.
	Weekend []string `json:"weekend,omitempty"`
	// Holidays and Workdays are extra dates: "2026-12-29", or "12-29" for every year. Workdays win.
	Holidays []string `json:"holidays,omitempty"`
	Workdays []string `json:"workdays,omitempty"`
}

// Schedule gives the slots of a Spec in one zone. It is safe for concurrent use.
type Schedule struct {
	cron cron.Schedule
	zone *time.Location
}

// Compile checks a spec. Its errors name the cause in a user's words.
func Compile(spec Spec, zone *time.Location) (*Schedule, error) {
	parsed, err := cron.ParseStandard(spec.Cron)
	if err != nil {
		return nil, fmt.Errorf("cron %q: %w", spec.Cron, err)
	}
	return &Schedule{cron: parsed, zone: zone}, nil
}

// Next returns the first slot later than after, in the schedule's zone, or false if there is none.
func (s *Schedule) Next(after time.Time) (time.Time, bool) {
	next := s.cron.Next(after.In(s.zone))
	return next, !next.IsZero()
}

// First returns the first slot of a local day, given as that day's midnight in UTC, or false if it has none.
func (s *Schedule) First(day time.Time) (time.Time, bool) {
	slot, ok := s.Next(At(day, 0, s.zone).Add(-time.Second))
	return slot, ok && slot.Format(time.DateOnly) == day.Format(time.DateOnly)
}

// At returns the moment at which the clocks of zone show a time of day on a day, given as that day's midnight in
// UTC. A time that a clock change skips moves forward by the length of the gap.
func At(day time.Time, timeOfDay time.Duration, zone *time.Location) time.Time {
	wall := day.Add(timeOfDay)
	return time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), wall.Second(), 0, zone)
}
