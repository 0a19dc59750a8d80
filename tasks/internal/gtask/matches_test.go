package gtask

import "testing"

func TestMatchesCompilesAPatternOnce(t *testing.T) {
	allocations := testing.AllocsPerRun(20, func() {
		if !Matches(`^\p{L}+$`, "売上") || Matches(`^\p{L}+$`, "a b") {
			t.Error("wrong answer")
		}
	})
	if allocations > 10 {
		t.Errorf("%v allocations", allocations)
	}
}
