// Package jsonvalue reads and writes the values that flow through a workflow: nil, bool, string, json.Number,
// []any and map[string]any. Numbers keep their digits, so an integer never passes through float64.
package jsonvalue

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// MaxDepth is how deep lists and objects may nest.
const MaxDepth = 64

// ErrTooDeep reports a value past MaxDepth.
var ErrTooDeep = fmt.Errorf("the value is nested deeper than the limit of %d levels", MaxDepth)

// Decode parses exactly one JSON value.
func Decode(data []byte) (any, error) {
	var value any
	if err := Unmarshal(data, &value); err != nil {
		return nil, err
	}
	if tooDeep(value, MaxDepth) {
		return nil, ErrTooDeep
	}
	return value, nil
}

// Unmarshal is json.Unmarshal with numbers kept as json.Number and a leading byte order mark allowed.
func Unmarshal(data []byte, target any) error {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(target); err != nil {
		return err
	}
	if len(bytes.TrimLeft(data[decoder.InputOffset():], " \t\r\n")) > 0 {
		return errors.New("there is more text after the JSON value")
	}
	return nil
}

// Encode writes compact JSON with sorted keys, and leaves <, > and & as they are.
func Encode(value any) ([]byte, error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n")), nil
}

// Text is a string as it stands, and any other value as JSON.
func Text(value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	data, err := Encode(value)
	if err != nil {
		return fmt.Sprint(value)
	}
	return string(data)
}

// Describe names a value for an error message.
func Describe(value any) string {
	switch value := value.(type) {
	case string:
		return fmt.Sprintf("the text %q", value)
	case []any:
		return "a list"
	case map[string]any:
		return "an object"
	default:
		return Text(value)
	}
}

func tooDeep(value any, levels int) bool {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			if tooDeep(element, levels-1) {
				return true
			}
		}
		return levels <= 0
	case map[string]any:
		for _, element := range value {
			if tooDeep(element, levels-1) {
				return true
			}
		}
		return levels <= 0
	}
	return false
}
