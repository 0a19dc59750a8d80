package jsonvalue

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
)

func TestValuesKeepTheirCharacters(t *testing.T) {
	const want = `{"a":[9007199254740993123,1.10,1e3,null,true],"b":"<&> 売上"}`
	value, err := Decode([]byte("\ufeff {\"b\": \"<&> 売上\", \"a\": [9007199254740993123, 1.10, 1e3, null, true]}\r\n"))
	if got := Text(value); err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestDecodeTakesExactlyOneValue(t *testing.T) {
	for _, text := range []string{"", "{", "1 2", "{} x", "[]]", "NaN"} {
		if value, err := Decode([]byte(text)); err == nil {
			t.Errorf("%q gave %v", text, value)
		}
	}
}

func TestTheNestingLimit(t *testing.T) {
	for _, brackets := range [][2]string{{"[", "]"}, {`{"a":`, "}"}} {
		for depth, want := range map[int]error{MaxDepth: nil, MaxDepth + 1: ErrTooDeep} {
			text := strings.Repeat(brackets[0], depth) + "1" + strings.Repeat(brackets[1], depth)
			if _, err := Decode([]byte(text)); !errors.Is(err, want) {
				t.Errorf("%d of %s: %v", depth, brackets[0], err)
			}
		}
	}
}

func TestTextAndDescribe(t *testing.T) {
	for _, c := range []struct {
		value           any
		text, described string
	}{
		{`a "b"`, `a "b"`, `the text "a \"b\""`},
		{json.Number("1.50"), "1.50", "1.50"},
		{nil, "null", "null"},
		{[]any{"a"}, `["a"]`, "a list"},
		{map[string]any{}, "{}", "an object"},
	} {
		if text, described := Text(c.value), Describe(c.value); text != c.text || described != c.described {
			t.Errorf("%#v: %s, %s", c.value, text, described)
		}
	}
}
