package pqread

import (
	"cmp"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/deltactl/deltactl/internal/errs"
)

const (
	// maxGap is the most unwanted bytes that are fetched to save a request.
	maxGap = 512 << 10
	// requestSize is where a long range is split, to be fetched in parallel.
	requestSize    = 8 << 20
	maxRequests    = 8
	smallestWindow = 256 << 10
	// localWindow covers small pages, and the header after a large one.
	localWindow = 32 << 10
)

// window reads forward through one column chunk.
type window struct {
	file     *File
	at, end  int64  // the unread part of the chunk
	buffered []byte // its first bytes
	own      []byte // scratch, when buffered is not part of a shared range
	stride   int    // the least that is worth reading
}

// peek returns at least the next n bytes, which stay valid until the next peek.
func (w *window) peek(n int) ([]byte, error) {
	if n <= len(w.buffered) {
		return w.buffered, nil
	}
	if int64(n) > w.end-w.at {
		return nil, corrupt("a page runs past the end of its column")
	}
	size := int(min(int64(max(n+1024, w.stride)), w.end-w.at))
	next := w.own
	if size+padding > cap(next) {
		next = scratch.Allocate(size)
		defer scratch.Free(w.own)
	}
	next = next[:size]
	kept := copy(next, w.buffered)
	w.own, w.buffered = next, nil
	if err := w.file.readAt(next[kept:], w.at+int64(kept)); err != nil {
		return nil, err
	}
	w.buffered = next
	return next, nil
}

func (w *window) advance(n int) {
	w.at += int64(n)
	w.buffered = w.buffered[min(n, len(w.buffered)):]
}

// StartGroup moves every Column of the file to the start of a row group.
func (f *File) StartGroup(index int) error {
	f.Close()
	g := &f.Groups[index]
	tailStart := f.size - int64(len(f.tail))
	var wanted []*window
	for _, c := range f.cursors {
		ch := &g.chunks[c.leaf.column]
		if ch.elsewhere {
			return errs.Unsupported("Parquet encryption", "column %q is encrypted or kept in another file", c.leaf.name)
		}
		c.chunk, c.rows, c.unread = ch, g.Rows, ch.values
		c.window = window{file: f, at: ch.start, end: ch.start + ch.size, stride: localWindow}
		if ch.start >= tailStart {
			c.window.buffered = f.tail[ch.start-tailStart:][:ch.size]
		} else {
			wanted = append(wanted, &c.window)
		}
	}
	if f.opts.Prefetch <= 0 {
		return nil
	}
	return f.prefetch(wanted)
}

// prefetch fills the windows with as few requests as it can. If the chunks
// exceed the allowance, each gets a share by size, so that all run out after
// about as many rows.
func (f *File) prefetch(windows []*window) error {
	var total int64
	for _, w := range windows {
		total += w.end - w.at
	}
	share := min(1, float64(f.opts.Prefetch)/float64(max(total, 1)))
	for _, w := range windows {
		size := w.end - w.at
		w.stride = int(min(size, max(int64(float64(size)*share), smallestWindow)))
	}
	slices.SortFunc(windows, func(a, b *window) int { return cmp.Compare(a.at, b.at) })

	var requests errgroup.Group
	requests.SetLimit(maxRequests)
	waste := f.opts.Prefetch / 2
	for len(windows) > 0 {
		start, end, n := windows[0].at, windows[0].at, 0
		for ; n < len(windows); n++ {
			gap := max(0, windows[n].at-end)
			if gap > min(maxGap, waste) {
				break
			}
			waste -= gap
			end = max(end, windows[n].at+int64(windows[n].stride))
		}
		data := scratch.Allocate(int(end - start))
		f.shared = append(f.shared, data)
		for _, w := range windows[:n] {
			w.buffered = data[w.at-start:][:w.stride]
		}
		for from := 0; from < len(data); from += requestSize {
			requests.Go(func() error { return f.readAt(data[from:min(from+requestSize, len(data))], start+int64(from)) })
		}
		windows = windows[n:]
	}
	return requests.Wait()
}
