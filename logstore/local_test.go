package logstore_test

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/deltactl/deltactl/logstore"
	"github.com/deltactl/deltactl/logstore/storetest"
)

func keysOf(t testing.TB, s *logstore.Store, opts *logstore.ListOptions) (keys []string) {
	for obj, err := range s.List(t.Context(), opts) {
		check(t, err)
		keys = append(keys, obj.Key)
	}
	return keys
}

func TestLinksDoNotLeadOutOfTheRoot(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	check(t, os.WriteFile(outside+"/precious", nil, 0o666))
	check(t, os.Symlink(outside, dir+"/folder"))
	check(t, os.Symlink(outside+"/precious", dir+"/file"))
	s := open(t, dir, nil)
	if keys := keysOf(t, s, &logstore.ListOptions{Recursive: true}); !slices.Equal(keys, []string{"file"}) {
		t.Errorf("listed %q", keys)
	}
	if deleted, err := s.Delete(t.Context(), []string{"file", "folder/precious"}); err == nil || !slices.Equal(deleted, []string{"file"}) {
		t.Errorf("deleted %q, %v", deleted, err)
	}
	_, err := os.Stat(outside + "/precious")
	check(t, err)
}

func TestNothingIsLeftOnDisk(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	s := open(t, dir, nil)
	check(t, s.PutIfAbsent(ctx, "a/b/c", nil))
	w, err := s.NewWriter(ctx, "aborted")
	check(t, err)
	_, err = w.Write(make([]byte, 1<<20))
	check(t, err)
	w.Abort()
	_, err = s.Delete(ctx, []string{"a/b/c"})
	check(t, err)
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		t.Errorf("the root holds %v (%v)", entries, err)
	}
}

func TestCopyLinksOnlyOnRequest(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, nil)
	check(t, s.Put(t.Context(), "source", []byte("x")))
	for _, link := range []bool{false, true} {
		key := fmt.Sprint("to/", link)
		check(t, s.Copy(t.Context(), key, s, "source", &logstore.CopyOptions{Link: link}))
		source, _ := os.Stat(dir + "/source")
		copied, _ := os.Stat(dir + "/" + key)
		if os.SameFile(source, copied) != link {
			t.Errorf("with Link %v, the copy is wrong", link)
		}
	}
}

func logFolder(t testing.TB, commits int) *logstore.Store {
	dir := t.TempDir()
	for i := range commits {
		check(t, os.WriteFile(fmt.Sprintf("%s/%020d.json", dir, i), nil, 0o666))
	}
	return open(t, dir, nil)
}

func TestLocalListingDescribesOnlyWhatIsAsked(t *testing.T) {
	counter := storetest.NewCounter(logFolder(t, 1500))
	if keys := keysOf(t, counter.Store, nil); len(keys) != 1500 || counter.Requests() != 2 {
		t.Errorf("got %d keys in %d pages", len(keys), counter.Requests())
	}
	counter.Reset()
	keysOf(t, counter.Store, &logstore.ListOptions{StartAfter: fmt.Sprintf("%020d", 700), EndBefore: fmt.Sprintf("%020d", 710)})
	if counter.KeysListed() != 10 {
		t.Errorf("described %d files, want 10", counter.KeysListed())
	}
}

func BenchmarkLocalListing(b *testing.B) {
	s := logFolder(b, 100_000)
	for name, after := range map[string]string{"all": "", "tail": fmt.Sprintf("%020d", 99_900)} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				keysOf(b, s, &logstore.ListOptions{StartAfter: after})
			}
		})
	}
}
