package builtin

import (
	"reflect"
	"testing"
)

func TestEveryKindAndKeyIsNamedOnceAndDocumented(t *testing.T) {
	names := map[string]bool{}
	for _, kind := range Kinds() {
		if names[kind.Name] || kind.Doc == "" {
			t.Errorf("%s is listed twice or has no doc", kind.Name)
		}
		names[kind.Name] = true
		checkKeys(t, kind.Name, reflect.TypeOf(kind.New()))
	}
}

func checkKeys(t *testing.T, path string, shape reflect.Type) {
	for shape.Kind() == reflect.Pointer || shape.Kind() == reflect.Slice {
		shape = shape.Elem()
	}
	if shape.Kind() != reflect.Struct {
		return
	}
	keys := map[string]bool{}
	for _, field := range reflect.VisibleFields(shape) {
		if key := field.Tag.Get("json"); key != "" && key != "-" {
			if keys[key] || field.Tag.Get("doc") == "" {
				t.Errorf("%s.%s is declared twice or has no doc", path, key)
			}
			keys[key] = true
			checkKeys(t, path+"."+key, field.Type)
		}
	}
}
