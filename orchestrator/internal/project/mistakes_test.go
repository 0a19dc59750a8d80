package project_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
)

var update = flag.Bool("update", false, "rewrite the expected mistakes in testdata")

// Each archive is a project, under a comment that is exactly what validate prints.
func TestMistakes(t *testing.T) {
	paths, err := filepath.Glob("testdata/mistakes/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatal("no cases", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			must(t, err)
			written := files{}
			for _, file := range archive.Files {
				written[file.Name] = string(file.Data)
			}
			got := mistakesOf(t, written) + "\n"
			if *update {
				archive.Comment = []byte(got)
				must(t, os.WriteFile(path, txtar.Format(archive), 0o644))
			}
			if diff := cmp.Diff(strings.Split(string(archive.Comment), "\n"), strings.Split(got, "\n")); diff != "" {
				t.Error(diff)
			}
		})
	}
}
