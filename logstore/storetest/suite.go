package storetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/deltactl/deltactl/logstore"
)

// Run checks that a kind of store behaves as logstore documents. open returns
// a new, empty store with the given MaxKeysPerList. A later release may check
// more of what is documented.
func Run(t *testing.T, open func(t *testing.T, maxKeysPerList int) *logstore.Store) {
	for _, test := range []struct {
		name string
		run  func(*testing.T, *logstore.Store)
	}{
		{"ReadsWhatWasPut", readsWhatWasPut},
		{"MissingObjectIsErrNotExist", missingObject},
		{"RangesAreShortAtTheEnd", ranges},
		{"KeysAreTakenLiterally", oddKeys},
		{"ListsInByteOrderWithinBounds", listBounds},
		{"ListsOnlyDirectChildren", directChildren},
		{"LoserChangesNothingOfTheWinner", loserChangesNothing},
		{"OneRacerWinsEachVersion", oneRacerWins},
		{"WriterPublishesWholeOrNothing", writer},
		{"DeletesOnlyTheNamedKeys", deletes},
		{"Copies", copies},
		{"CancelledWriteStoresNothing", cancelled},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, open(t, 3)) })
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// put stores each key with itself as content.
func put(t *testing.T, s *logstore.Store, keys ...string) {
	t.Helper()
	for _, key := range keys {
		check(t, s.Put(t.Context(), key, []byte(key)))
	}
}

func list(t *testing.T, s *logstore.Store, opts *logstore.ListOptions) (objects []logstore.Object) {
	t.Helper()
	for obj, err := range s.List(t.Context(), opts) {
		check(t, err)
		objects = append(objects, obj)
	}
	return objects
}

var everything = &logstore.ListOptions{Recursive: true}

func wantKeys(t *testing.T, s *logstore.Store, opts *logstore.ListOptions, want ...string) {
	t.Helper()
	var got []string
	for _, obj := range list(t, s, opts) {
		got = append(got, obj.Key)
	}
	if !slices.Equal(got, want) {
		t.Errorf("listing %+v gave %q, want %q", opts, got, want)
	}
}

func wantContent(t *testing.T, s *logstore.Store, key, want string) {
	t.Helper()
	if got, err := s.Read(t.Context(), key); err != nil || string(got) != want {
		t.Errorf("%q holds %d bytes %.40q (%v), want %d bytes %.40q", key, len(got), got, err, len(want), want)
	}
}

func commitKey(version int) string { return fmt.Sprintf("_delta_log/%020d.json", version) }

func readsWhatWasPut(t *testing.T, s *logstore.Store) {
	var etags []string
	for _, content := range []string{"first", "again", ""} {
		check(t, s.Put(t.Context(), "a/b", []byte(content)))
		wantContent(t, s, "a/b", content)
		obj, err := s.Stat(t.Context(), "a/b")
		check(t, err)
		if obj.Key != "a/b" || obj.Size != int64(len(content)) || time.Since(obj.ModTime).Abs() > 10*time.Minute {
			t.Errorf("after writing %q, Stat gave %+v", content, obj)
		}
		listed := list(t, s, everything)
		if len(listed) != 1 || listed[0].ETag != obj.ETag || listed[0].Size != obj.Size || listed[0].ModTime.Sub(obj.ModTime).Abs() > time.Second {
			t.Errorf("List gave %+v, but Stat %+v", listed, obj)
		}
		if slices.Contains(etags, obj.ETag) {
			t.Errorf("new content kept the ETag %q", obj.ETag)
		}
		etags = append(etags, obj.ETag)
	}
}

func missingObject(t *testing.T, s *logstore.Store) {
	missing := func(key string) {
		_, stat := s.Stat(t.Context(), key)
		_, read := s.Read(t.Context(), key)
		_, ranged := s.ReadRange(t.Context(), key, 1, 1)
		_, reader := s.NewReader(t.Context(), key)
		_, file := s.OpenFile(t.Context(), key, nil)
		for i, err := range []error{stat, read, ranged, reader, file} {
			if !errors.Is(err, logstore.ErrNotExist) {
				t.Errorf("read %d of %s gave %v, want ErrNotExist", i, key, err)
			}
		}
		wantKeys(t, s, &logstore.ListOptions{Prefix: key + "/none/"})
	}
	missing("nothing")
	put(t, s, "folder/file")
	missing("folder")
	missing("folder/file/below")
}

func ranges(t *testing.T, s *logstore.Store) {
	const content = "0123456789"
	put(t, s, content)
	file, err := s.OpenFile(t.Context(), content, nil)
	check(t, err)
	defer func() { check(t, file.Close()) }()
	for _, r := range [][2]int64{{0, 10}, {0, 1}, {3, 4}, {9, 1}, {7, 10}, {0, 99}, {10, 1}, {50, 5}, {4, 0}} {
		off, n := r[0], r[1]
		want := content[min(off, 10):min(off+n, 10)]
		if got, err := s.ReadRange(t.Context(), content, off, n); err != nil || string(got) != want {
			t.Errorf("ReadRange(%d, %d) gave %q, %v; want %q", off, n, got, err, want)
		}
		buf := make([]byte, n)
		got, err := file.ReadAt(buf, off)
		if short := got < len(buf); string(buf[:got]) != want || short != errors.Is(err, io.EOF) || !short && err != nil {
			t.Errorf("ReadAt(%d bytes, %d) gave %q, %v; want %q", n, off, buf[:got], err, want)
		}
	}
	check(t, s.Put(t.Context(), "empty", nil))
	if got, err := s.ReadRange(t.Context(), "empty", 0, 8); err != nil || len(got) > 0 {
		t.Errorf("a range of an empty object gave %q, %v", got, err)
	}
}

func oddKeys(t *testing.T, s *logstore.Store) {
	keys := []string{"p=a b/f", "p=a+b/f", "p=a%3Ab/f", "p=a%20b/f", "p=a:b/f", "p=é/f", "p=<&>'\"/f", "p=a?b#c/f", "p=a..b/f", "p=*~,;@$/f"}
	slices.Sort(keys)
	put(t, s, keys...)
	wantKeys(t, s, everything, keys...)
	for i, key := range keys {
		wantContent(t, s, key, key)
		wantKeys(t, s, &logstore.ListOptions{Prefix: key[:len(key)-1]}, key)
		wantKeys(t, s, &logstore.ListOptions{StartAfter: key, Recursive: true}, keys[i+1:]...)
	}
	_, err := s.Delete(t.Context(), keys)
	check(t, err)
	wantKeys(t, s, everything)
	for _, key := range []string{"", "/a", "../a", "a/../../b"} {
		if err := s.Put(t.Context(), key, nil); err == nil {
			t.Errorf("the key %q was accepted", key)
		}
	}
}

func listBounds(t *testing.T, s *logstore.Store) {
	// In byte order "-" and "." come before "/", and "0" after it.
	keys := []string{"B", "a-1", "a.1", "a/1", "a/2/x", "a/3", "a0", "b1", "b2", "b3", "b4", "c/d/e"}
	put(t, s, keys...)
	wantKeys(t, s, everything, keys...)
	wantKeys(t, s, nil, "B", "a-1", "a.1", "a0", "b1", "b2", "b3", "b4")
	wantKeys(t, s, &logstore.ListOptions{Prefix: "a", Recursive: true}, keys[1:7]...)
	wantKeys(t, s, &logstore.ListOptions{Prefix: "b", StartAfter: "b1", EndBefore: "b4"}, "b2", "b3")
	wantKeys(t, s, &logstore.ListOptions{Prefix: "b", StartAfter: "a", EndBefore: "z"}, "b1", "b2", "b3", "b4")
	wantKeys(t, s, &logstore.ListOptions{Prefix: "b", StartAfter: "c"})
	wantKeys(t, s, &logstore.ListOptions{StartAfter: "a/1", EndBefore: "a/4"})
	wantKeys(t, s.Sub("a"), nil, "1", "3")
	for i, key := range keys {
		wantKeys(t, s, &logstore.ListOptions{StartAfter: key, Recursive: true}, keys[i+1:]...)
		wantKeys(t, s, &logstore.ListOptions{EndBefore: key, Recursive: true}, keys[:i]...)
	}
	var folders []string
	for folder, err := range s.ListFolders(t.Context(), "") {
		check(t, err)
		folders = append(folders, folder)
	}
	if !slices.Equal(folders, []string{"a/", "c/"}) {
		t.Errorf("the folders are %q, want a/ and c/", folders)
	}
}

func directChildren(t *testing.T, s *logstore.Store) {
	name := commitKey(1)[len("_delta_log/"):]
	put(t, s, "_delta_log/.tmp/"+name, "_delta_log/_staged_commits/"+name, commitKey(0))
	wantKeys(t, s, &logstore.ListOptions{Prefix: "_delta_log/"}, commitKey(0))
}

func loserChangesNothing(t *testing.T, s *logstore.Store) {
	for _, key := range []string{commitKey(0), "other/key"} {
		check(t, s.PutIfAbsent(t.Context(), key, []byte("winner")))
		before := list(t, s, everything)
		if err := s.PutIfAbsent(t.Context(), key, []byte("the loser")); !errors.Is(err, logstore.ErrExist) {
			t.Errorf("a second PutIfAbsent gave %v, want ErrExist", err)
		}
		wantContent(t, s, key, "winner")
		if after := list(t, s, everything); !slices.Equal(before, after) {
			t.Errorf("the loser changed %+v into %+v", before, after)
		}
	}
}

func oneRacerWins(t *testing.T, s *logstore.Store) {
	var keys []string
	for version := range 5 {
		keys = append(keys, commitKey(version))
		var group sync.WaitGroup
		results := make([]error, 8)
		for racer := range results {
			group.Go(func() { results[racer] = s.PutIfAbsent(t.Context(), commitKey(version), fmt.Append(nil, racer)) })
		}
		group.Wait()
		wantContent(t, s, commitKey(version), fmt.Sprint(slices.Index(results, nil)))
		if others := slices.DeleteFunc(results, func(err error) bool { return errors.Is(err, logstore.ErrExist) }); len(others) != 1 {
			t.Errorf("version %d: the racers that did not lose got %v, want one success", version, others)
		}
	}
	wantKeys(t, s, &logstore.ListOptions{Prefix: "_delta_log/"}, keys...)
}

func writer(t *testing.T, s *logstore.Store) {
	content := make([]byte, 16<<20+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	start := func(key string, data []byte) *logstore.Writer {
		w, err := s.NewWriter(t.Context(), key)
		check(t, err)
		for chunk := range slices.Chunk(data, 3<<20+7) {
			_, err := w.Write(chunk)
			check(t, err)
		}
		if _, err := s.Stat(t.Context(), key); !errors.Is(err, logstore.ErrNotExist) {
			t.Errorf("before Close, Stat(%s) gave %v", key, err)
		}
		return w
	}
	aborted := start("aborted", content[:9<<20])
	aborted.Abort()
	if aborted.Close() == nil {
		t.Error("Close succeeded after Abort")
	}
	wantKeys(t, s, everything)
	for _, size := range []int{0, 100, 8 << 20, len(content)} {
		key := fmt.Sprint("dir/", size)
		w := start(key, content[:size])
		check(t, w.Close())
		w.Abort()
		r, err := s.NewReader(t.Context(), key)
		check(t, err)
		got, err := io.ReadAll(r)
		check(t, errors.Join(err, r.Close()))
		if !bytes.Equal(got, content[:size]) {
			t.Errorf("wrote %d bytes, and read %d others", size, len(got))
		}
	}
}

func deletes(t *testing.T, s *logstore.Store) {
	put(t, s, "a/1", "a/10", "a/b/2", "c")
	keys := []string{"a/1", "a/b/2", "never/there"}
	deleted, err := s.Delete(t.Context(), keys)
	check(t, err)
	if slices.Sort(deleted); !slices.Equal(deleted, keys) {
		t.Errorf("Delete reported %q, want %q", deleted, keys)
	}
	_, err = s.Delete(t.Context(), []string{"c"})
	check(t, err)
	wantKeys(t, s, everything, "a/10")
}

func copies(t *testing.T, s *logstore.Store) {
	put(t, s, "from/file", "to/old")
	for _, key := range []string{"new", "old"} {
		check(t, s.Sub("to").Copy(t.Context(), key, s, "from/file", &logstore.CopyOptions{Link: true}))
		wantContent(t, s, "to/"+key, "from/file")
	}
	put(t, s, "to/new")
	wantContent(t, s, "from/file", "from/file")
	if err := s.Copy(t.Context(), "to/none", s, "none", nil); !errors.Is(err, logstore.ErrNotExist) {
		t.Errorf("copying a missing object gave %v", err)
	}
	wantKeys(t, s, everything, "from/file", "to/new", "to/old")
}

func cancelled(t *testing.T, s *logstore.Store) {
	ctx, cancel := context.WithCancel(t.Context())
	w, err := s.NewWriter(ctx, "streamed")
	check(t, err)
	cancel()
	for _, err := range []error{w.Close(), s.Put(ctx, "put", nil), s.PutIfAbsent(ctx, commitKey(0), nil)} {
		if !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want context.Canceled", err)
		}
	}
	wantKeys(t, s, everything)
}
