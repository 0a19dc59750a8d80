package runner

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/junban-run/junban/internal/jsonvalue"
)

// A shorter secret could match part of a handle by chance, and then spoil it by changing.
const shortestSealed = 8

// seal pairs a form that a secret takes inside a JSON string with the reference that is stored in its place. A
// service may repeat a secret in a job's handle, as in a status URL that keeps the query of the submit.
type seal struct{ text, reference string }

type seals []seal

func sealsOf(secrets map[string]any) (all seals) {
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		value := strings.TrimSpace(jsonvalue.Text(secrets[name]))
		for i, form := range []string{value, url.QueryEscape(value), url.PathEscape(value)} {
			quoted, _ := jsonvalue.Encode(form)
			all = append(all, seal{string(quoted[1 : len(quoted)-1]), fmt.Sprintf(`\u0000%s/%d\u0000`, name, i)})
		}
	}
	return all
}

func (s seals) seal(handle json.RawMessage) json.RawMessage {
	for _, one := range s {
		if len(one.text) < shortestSealed {
			continue
		}
		// A match outside a string, such as in a number, is not the secret.
		if sealed := []byte(strings.ReplaceAll(string(handle), one.text, one.reference)); json.Valid(sealed) {
			handle = sealed
		}
	}
	return handle
}

func (s seals) open(handle json.RawMessage) json.RawMessage {
	for _, one := range s {
		if strings.Contains(string(handle), one.reference) {
			handle = []byte(strings.ReplaceAll(string(handle), one.reference, one.text))
		}
	}
	return handle
}
