package storage

import (
	"os"
	"testing"
	"time"
)

func TestSavedRows(t *testing.T) {
	switch os.Getenv("DATABASE") {
	case "slow":
		time.Sleep(90 * time.Second)
	case "busy":
		t.Fatal("database is locked")
	}
	if got := Pages(41); got != 3 {
		t.Errorf("got %d, want 3", got)
	}
}

func TestNoRows(t *testing.T) {
	if got := Pages(0); got != 0 {
		t.Errorf("got %d, want 0", got)
	}
}
