package pricing

import "testing"

func TestExact(t *testing.T) {
	if got := Rebate(200, 10); got != 20 {
		t.Errorf("got %d, want 20", got)
	}
}

func TestRoundsUp(t *testing.T) {
	if got := Rebate(995, 10); got != 100 {
		t.Errorf("got %d, want 100", got)
	}
}
