package main

import (
	"os"
	"regexp"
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

func TestManualQuotesThisProgram(t *testing.T) {
	page, err := os.ReadFile("../../../docs/scale.md")
	if err != nil {
		t.Fatal(err)
	}
	program, err := os.ReadFile("main.go")
	if err != nil {
		t.Fatal(err)
	}
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllSubmatch(page, -1)
	if len(blocks) == 0 {
		t.Fatal("the page has no Go")
	}
	for _, block := range blocks {
		for line := range strings.Lines(string(block[1])) {
			if !strings.HasPrefix(line, "//") && !strings.Contains(string(program), line) {
				t.Errorf("not in main.go: %s", line)
			}
		}
	}
}
