package main

import (
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

func TestSampleCountsOrdersThatWereLaterDeleted(t *testing.T) {
	beam.Init()
	var out strings.Builder
	if err := run(t.Context(), &out, "", "", ""); err != nil {
		t.Fatal(err)
	}
	const want = "east       2000\nnorth       450\nwest       3150\n"
	if _, got, _ := strings.Cut(out.String(), "\n"); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
