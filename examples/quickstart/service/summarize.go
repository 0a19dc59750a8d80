package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

const barWidth = 30

type summary struct {
	Revenue int64  `json:"revenue"`
	Text    string `json:"text"`
}

// serveSummary is short work, so it is a plain handler that the http kind calls.
func serveSummary(w http.ResponseWriter, r *http.Request) {
	var input struct {
		Date       string
		Breakdowns []breakdown
	}
	if err := json.NewDecoder(r.Body).Decode(&input); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	result, err := summarize(input.Date, input.Breakdowns)
	if err != nil {
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(result)
}

func summarize(date string, breakdowns []breakdown) (summary, error) {
	var total int64
	var tables strings.Builder
	for i, table := range breakdowns {
		var sum int64
		for _, revenue := range table.Revenue {
			sum += revenue
		}
		if i > 0 && sum != total {
			return summary{}, fmt.Errorf("revenue by %s is %d, but by %s it is %d", breakdowns[0].By, total, table.By, sum)
		}
		total = sum
		names := slices.SortedFunc(maps.Keys(table.Revenue), func(a, b string) int {
			return cmp.Or(cmp.Compare(table.Revenue[b], table.Revenue[a]), cmp.Compare(a, b))
		})
		fmt.Fprintf(&tables, "\n\nBy %s", table.By)
		for _, name := range names {
			bar := strings.Repeat("█", int(max(barWidth*table.Revenue[name]/max(total, 1), 0)))
			fmt.Fprintf(&tables, "\n  %-12s %7d  %s", name, table.Revenue[name], bar)
		}
	}
	return summary{total, fmt.Sprintf("Sales for %s: %d yen%s", date, total, &tables)}, nil
}
