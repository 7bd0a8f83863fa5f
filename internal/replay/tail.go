package replay

import (
	"context"
	"slices"

	"github.com/deltactl/deltactl/actions"
	"github.com/deltactl/deltactl/checkpoint"
)

// tail is the commits after the checkpoint, reconciled with one another.
type tail struct {
	commits []*commit
	// adds and removes give, for each commit, its file actions that no later one overrides.
	adds, removes [][]int32
	// mentioned is the files on which the checkpoint is out of date.
	mentioned *keySet
	live      tally
}

// replay reads the commits and opens the checkpoint, if there is one.
func (s *State) replay(ctx context.Context) (*tail, *checkpoint.Reader, error) {
	commits, reader, err := s.load(ctx)
	if err != nil {
		return nil, nil, err
	}
	t, err := s.tail.Get(func() (*tail, error) { return reconcile(commits), nil })
	return t, reader, err
}

func reconcile(commits []*commit) *tail {
	total := 0
	for _, c := range commits {
		total += len(c.files)
	}
	t := &tail{commits: commits, adds: make([][]int32, len(commits)), removes: make([][]int32, len(commits)), mentioned: newKeySet(total)}
	for i, c := range slices.Backward(commits) {
		t.adds[i] = make([]int32, 0, len(c.files))
		for j := len(c.files) - 1; j >= 0; j-- { // within a commit too, the last word stands
			switch f := &c.files[j]; {
			case !t.mentioned.add(c.key(f)):
			case f.remove:
				t.removes[i] = append(t.removes[i], int32(j))
			default:
				t.adds[i] = append(t.adds[i], int32(j))
				t.live.add(weight{f.size, f.rows}, 1)
			}
		}
		slices.Reverse(t.adds[i])
		slices.Reverse(t.removes[i])
	}
	return t
}

// keySet is a set of logical files. Most have no deletion vector, and a map is
// quickest on a lone string.
type keySet struct {
	plain   map[string]struct{}
	vectors map[actions.FileKey]struct{}
}

func newKeySet(size int) *keySet {
	return &keySet{plain: make(map[string]struct{}, size), vectors: map[actions.FileKey]struct{}{}}
}

func (s *keySet) len() int { return len(s.plain) + len(s.vectors) }

// add reports whether key is new.
func (s *keySet) add(key actions.FileKey) bool {
	before := s.len()
	if key.DeletionVector == "" {
		s.plain[key.Path] = struct{}{}
	} else {
		s.vectors[key] = struct{}{}
	}
	return s.len() > before
}

func (s *keySet) has(key actions.FileKey) (found bool) {
	if key.DeletionVector == "" {
		_, found = s.plain[key.Path]
	} else {
		_, found = s.vectors[key]
	}
	return found
}

// hasLogged is has for a path as logged, in the form of checkpoint.ScanOptions.Skip.
func (s *keySet) hasLogged(path []byte, vector *actions.DeletionVector) bool {
	return s.len() > 0 && s.has(actions.FileKey{Path: actions.CanonicalPath(view(path)), DeletionVector: vector.ID()})
}
