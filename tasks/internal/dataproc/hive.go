package dataproc

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/junban-run/junban/tasks"
	"github.com/junban-run/junban/tasks/internal/gtask"
)

type hive struct {
	SQL       tasks.SQL         `json:"sql" doc:"The script. It reads a variable as '${name}'."`
	File      string            `json:"file" doc:"A file in the project that holds the script."`
	URI       string            `json:"uri" doc:"The URI of a script that the cluster reads, such as gs://BUCKET/PATH."`
	Variables map[string]string `json:"variables" doc:"The script's variables."`
}

// Hive pastes a value into the script and only then parses it, so a value is kept to what cannot end the place
// where it stands.
const (
	wordForm   = `^([\pL\pM\pN_.:/-]*|\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)$`
	quotedForm = "^[^'\"`\\\\;$\\p{Cc}]*$"
)

// checkValues refuses a variable, or a property that the script reads, that Hive could take for code. when decides
// whether a value can be checked yet.
func (h *hive) checkValues(properties map[string]string, when func(string, func(string) error) error) error {
	bare := references(string(h.SQL))
	for _, name := range slices.Sorted(maps.Keys(h.Variables)) {
		if !gtask.Matches(`^[\w.-]+$`, name) {
			return fmt.Errorf("hive.variables: %q is not a variable's name, which has letters, digits, _, . and -", name)
		}
		if err := when(h.Variables[name], staysText("hive.variables."+name, bare[name] || h.URI != "")); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if isBare, read := bare[name]; read {
			if err := when(properties[name], staysText("properties."+name, isBare)); err != nil {
				return err
			}
		}
	}
	return nil
}

func staysText(key string, bare bool) func(string) error {
	return func(value string) error {
		if !gtask.Matches(quotedForm, value) {
			return fmt.Errorf("%s: Hive would read %q as code; a value cannot hold quotes, backslashes, ;, $ or line breaks", key, value)
		}
		if bare && (!gtask.Matches(wordForm, value) || strings.Contains(value, "--")) {
			return fmt.Errorf("%s: Hive could read %q as code; a value must be one word, number, date or path, "+
				"unless the script is given as `sql` or `file` and reads it only inside quotes", key, value)
		}
		return nil
	}
}

// references maps each name that a script reads to whether it ever does so outside quotes.
func references(script string) map[string]bool {
	const reference = `\$\{(?:hivevar:|hiveconf:)?([\w.-]+)\}`
	pieces := regexp.MustCompile(`(?s)--[^\n]*|/\*.*?\*/|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|` + "`[^`]*`|" + reference)
	names := regexp.MustCompile(reference)
	bare := map[string]bool{}
	for _, piece := range pieces.FindAllString(script, -1) {
		for _, match := range names.FindAllStringSubmatch(piece, -1) {
			bare[match[1]] = bare[match[1]] || piece[0] == '$' || piece[0] == '/'
		}
	}
	return bare
}
