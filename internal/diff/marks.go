package diff

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"slices"

	"github.com/deltactl/deltactl/internal/errs"
)

// digest is 128 bits of SHA-256, which no two different rows can be expected to share.
type digest [2]uint64

func digestOf(data []byte) digest {
	sum := sha256.Sum256(data)
	return digest{binary.LittleEndian.Uint64(sum[:]), binary.LittleEndian.Uint64(sum[8:])}
}

func compareDigests(a, b digest) int {
	if a[0] != b[0] {
		return cmp.Compare(a[0], b[0])
	}
	return cmp.Compare(a[1], b[1])
}

// mark is a row's digest, and where the row is.
type mark struct {
	digest       digest
	side, source uint32
	row          uint64
}

const (
	markBytes = 32
	// Marks are matched one bucket at a time, so the default budget holds until
	// about two billion rows differ.
	buckets       = 1024
	defaultBudget = 64 << 20
)

// marks sorts marks into buckets by digest, and spills them over a budget.
type marks struct {
	budget, held int64
	dir          string
	buckets      [buckets]bucket
	file         *os.File
	fileSize     int64
}

type bucket struct {
	held    []byte
	spilled [][2]int64 // offset and length
}

func newMarks(budget int64, dir string) *marks {
	return &marks{budget: cmp.Or(budget, defaultBudget), dir: dir}
}

func (m *marks) add(k mark) error {
	b := &m.buckets[k.digest[1]%buckets]
	for _, word := range [...]uint64{k.digest[0], k.digest[1], uint64(k.side)<<32 | uint64(k.source), k.row} {
		b.held = binary.LittleEndian.AppendUint64(b.held, word)
	}
	if m.held += markBytes; m.held <= m.budget {
		return nil
	}
	return spillError(m.spill())
}

func spillError(err error) error {
	if err == nil {
		return nil
	}
	return errs.WithHint(fmt.Errorf("the diff's temporary file: %w", err), "set TMPDIR to a folder with room: it takes %d bytes a row", markBytes)
}

func (m *marks) spill() (err error) {
	if m.file == nil {
		if m.file, err = os.CreateTemp(m.dir, "deltactl-diff-"); err != nil {
			return err
		}
		_ = os.Remove(m.file.Name()) // where an open file can be removed, a kill leaves nothing
	}
	for i := range m.buckets {
		if b := &m.buckets[i]; len(b.held) > 0 {
			if _, err := m.file.Write(b.held); err != nil {
				return err
			}
			b.spilled = append(b.spilled, [2]int64{m.fileSize, int64(len(b.held))})
			m.fileSize += int64(len(b.held))
			b.held = b.held[:0]
		}
	}
	m.held = 0
	return nil
}

func (m *marks) close() {
	if m.file != nil {
		_ = m.file.Close()
		_ = os.Remove(m.file.Name())
	}
}

// unmatched calls found on the marks that are left when those of one digest
// are paired off between the sides.
func (m *marks) unmatched(ctx context.Context, found func(mark)) error {
	var list []mark
	var chunk []byte
	for i := range m.buckets {
		if err := ctx.Err(); err != nil {
			return err
		}
		list = appendMarks(list[:0], m.buckets[i].held)
		for _, span := range m.buckets[i].spilled {
			chunk = slices.Grow(chunk[:0], int(span[1]))[:span[1]]
			if _, err := m.file.ReadAt(chunk, span[0]); err != nil {
				return spillError(err)
			}
			list = appendMarks(list, chunk)
		}
		slices.SortFunc(list, func(a, b mark) int { return cmp.Or(compareDigests(a.digest, b.digest), cmp.Compare(a.side, b.side)) })
		for rest := list; len(rest) > 0; {
			var counts [2]int
			for n := 0; n < len(rest) && rest[n].digest == rest[0].digest; n++ {
				counts[rest[n].side]++
			}
			total, paired := counts[0]+counts[1], min(counts[0], counts[1])
			for _, k := range rest[paired : total-paired] { // side 0 sorts first
				found(k)
			}
			rest = rest[total:]
		}
	}
	return nil
}

func appendMarks(list []mark, data []byte) []mark {
	word := binary.LittleEndian.Uint64
	for k := range slices.Chunk(data, markBytes) {
		list = append(list, mark{digest{word(k), word(k[8:])}, uint32(word(k[16:]) >> 32), uint32(word(k[16:])), word(k[24:])})
	}
	return list
}
