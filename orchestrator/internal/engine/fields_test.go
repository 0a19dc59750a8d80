package engine

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	diff "github.com/google/go-cmp/cmp"

	"github.com/junban-run/junban/orchestrator/internal/workflow"
)

var update = flag.Bool("update", false, "rewrite testdata/fields.txt")

// storedFields lists the fields below a type, by the names that its encoding gives them.
func storedFields(path string, of reflect.Type, parents []reflect.Type) (lines []string) {
	switch kind := of.Kind(); {
	case kind == reflect.Pointer:
		return storedFields(path, of.Elem(), parents)
	case kind == reflect.Slice && of.Elem().Kind() == reflect.Uint8:
		return []string{path + " bytes"}
	case kind == reflect.Slice:
		return storedFields(path+"[]", of.Elem(), parents)
	case kind == reflect.Map:
		return storedFields(fmt.Sprintf("%s[%s]", path, of.Key().Kind()), of.Elem(), parents)
	case of == reflect.TypeFor[time.Time]():
		return []string{path + " time"}
	case kind != reflect.Struct || slices.Contains(parents, of):
		return []string{path + " " + kind.String()}
	}
	for field := range of.Fields() {
		name, _, _ := strings.Cut(cmp.Or(field.Tag.Get("cbor"), field.Tag.Get("json")), ",")
		if field.Anonymous && name == "" {
			lines = append(lines, storedFields(path, field.Type, parents)...)
		} else if field.IsExported() && name != "-" {
			lines = append(lines, storedFields(path+"."+cmp.Or(name, field.Name), field.Type, append(parents, of))...)
		}
	}
	return lines
}

// A renamed field would be read back as empty, with no error.
func TestTheStoredFieldsKeepTheirNames(t *testing.T) {
	var lines []string
	for tag, example := range recordTypes {
		of := reflect.TypeOf(example).Elem()
		lines = append(lines, storedFields(fmt.Sprintf("%02d %s", tag, of.Name()), of, nil)...)
	}
	lines = slices.Concat(lines,
		storedFields("json manifest", reflect.TypeFor[manifest](), nil),
		storedFields("json definition", reflect.TypeFor[workflow.Workflow](), nil),
		storedFields("json facts", reflect.TypeFor[workflow.Facts](), nil),
		storedFields("json message", reflect.TypeFor[Message](), nil))
	slices.Sort(lines)
	const golden = "testdata/fields.txt"
	if *update {
		if err := os.WriteFile(golden, []byte(strings.Join(lines, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if change := diff.Diff(strings.Split(strings.TrimSpace(string(must(os.ReadFile(golden)))), "\n"), lines); change != "" {
		t.Errorf("the stored fields changed. A released line stays for good; to add one, run this test with -update.\n%s", change)
	}
}
