package expr

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/junban-run/junban/internal/jsonvalue"
)

func testScope(t *testing.T) Scope {
	t.Helper()
	row, err := jsonvalue.Decode([]byte(`{"id":9007199254740993,"huge":123456789012345678901234,"price":1.50,"b":[1,2]}`))
	if err != nil {
		t.Fatal(err)
	}
	return Scope{
		"date": "2026-01-31", "row": row, "text": "a&b=c /${{ date }}?", "base": "http://h:1/api",
		"time":   time.Date(2026, 6, 1, 3, 0, 0, 0, time.FixedZone("JST", 9*3600)),
		"broken": map[string]any{"state": "success", "output": errors.New("the output was truncated")},
	}
}

func TestFill(t *testing.T) {
	for template, want := range map[string]string{
		`${{ row.id }}`:        `9007199254740993`,
		`${{ row }}`:           `{"b":[1,2],"huge":123456789012345678901234,"id":9007199254740993,"price":1.50}`,
		`${{ row.map(k, k) }}`: `["b","huge","id","price"]`,
		`${{ row.b + [3] }} ${{ row.price > 1 }}`:         `"[1,2,3] true"`,
		`${{ {"a": {"b": "}}"}} }}`:                       `{"a":{"b":"}}"}}`,
		`${{ text }}`:                                     `"a&b=c /${{ date }}?"`,
		`${{ "${{" }} x }}`:                               `"${{ x }}"`,
		`${{ date.addDays(1) }} ${{ date.addMonths(1) }}`: `"2026-02-01 2026-02-28"`,
		`${{ date.addDays(1).endOfMonth() }}`:             `"2026-02-28"`,
		`${{ date.endOfMonth() }} ${{ date.weekday() }}`:  `"2026-01-31 6"`,
		`${{ date.startOfWeek().format("%Y%m%d") }}`:      `"20260126"`,
		`${{ time.format("%F %H") }}`:                     `"2026-06-01 03"`,
		`${{ time.getHours() }}`:                          `3`,
		`${{ time - duration("4h") }}`:                    `"2026-05-31T23:00:00+09:00"`,
		`${{ "%d rows".format([2]) }}`:                    `"2 rows"`,
		`${{ fromJSON(toJSON(row)).id }}`:                 `9007199254740993`,
		`${{ broken.state }}`:                             `"success"`,
		`${{ has(row.id) && !has(row.nope) }}`:            `true`,
		`${{ row.b == [1, 2] && "id" in row }}`:           `true`,
	} {
		value, err := Fill(template, testScope(t))
		got, _ := jsonvalue.Encode(value)
		if err != nil || string(got) != want {
			t.Errorf("%s = %s, %v; want %s", template, got, err, want)
		}
	}
}

func TestReadingThroughANullNamesIt(t *testing.T) {
	_, err := Eval("tasks.a.output.rows > 0", Scope{"tasks": map[string]any{"a": map[string]any{"output": nil}}})
	if err == nil || !strings.HasSuffix(err.Error(), "tasks.a.output is null") {
		t.Errorf("got %v", err)
	}
}

func TestFillNamesTheCause(t *testing.T) {
	for template, want := range map[string]string{
		`${{ date`:               "never closed",
		`${{ }}`:                 "empty",
		`${{ row.nope }}`:        "no such key: nope",
		`${{ broken.output.x }}`: "truncated",
		`${{ broken }}`:          "truncated",
		`${{ text.addDays(1) }}`: "needs a date",
		`${{ lists.range(2000).map(a, lists.range(2000).map(b, b)) }}`: "cost limit",
	} {
		if _, err := Fill(template, testScope(t)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", template, err, want)
		}
	}
}

func TestFillURLKeepsTextAsText(t *testing.T) {
	got, err := FillURL(`${{ base }}/f/${{ text }}?q=${{ text }}`, testScope(t))
	want := "http://h:1/api/f/a&b=c%20/$%7B%7B%20date%20%7D%7D%3F?q=a%26b%3Dc%20%2F%24%7B%7B%20date%20%7D%7D%3F"
	if err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := FillURL(`http://h/f/${{ "../admin" }}`, nil); err == nil {
		t.Error("a value left the path")
	}
}

func TestFillSQLTakesOnlyIdentifiersInBackticks(t *testing.T) {
	got, err := FillSQL("-- it`s\nFROM `a.t_${{ date.format('%Y') }}`", testScope(t))
	if err != nil || got != "-- it`s\nFROM `a.t_2026`" {
		t.Errorf("got %s, %v", got, err)
	}
	for _, template := range []string{"WHERE d = '${{ date }}'", "FROM `a` ${{ date }} `b`", "FROM `${{ text }}`"} {
		if _, err := FillSQL(template, testScope(t)); err == nil {
			t.Errorf("%s was accepted", template)
		}
	}
}
