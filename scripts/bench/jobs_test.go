package main

import (
	"testing"

	"github.com/deltactl/deltactl/internal/testenv"
)

// Each run checks its own outcome, so a job that the command has outgrown fails here.
func TestEveryJobRunsAtASmallSize(t *testing.T) {
	b := &bench{deltactl: testenv.Binary(t), data: t.TempDir()}
	t.Cleanup(b.start())
	for _, j := range jobs {
		if _, _, err := b.execute(j.at(b, j.small/10)); err != nil {
			t.Errorf("%s: %v", j.name, err)
		}
	}
}
