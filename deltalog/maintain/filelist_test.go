package maintain

import (
	"fmt"
	"testing"

	"github.com/google/uuid"
)

func TestFileListGivesBackWhatItWasGiven(t *testing.T) {
	var list fileList
	var want []string
	for i := range 30_000 {
		want = append(want, fmt.Sprint("p=", i%7, "/", uuid.NewString()[:i%37]))
		list.add(want[i], int64(i)<<20)
	}
	i := 0
	for key, size := range list.all() {
		if key != want[i] || size != int64(i)<<20 {
			t.Fatalf("file %d is %q of %d bytes, want %q", i, key, size, want[i])
		}
		i++
	}
	if i != len(want) || len(list.chunks) < 2 {
		t.Errorf("got %d files in %d chunks", i, len(list.chunks))
	}
}
