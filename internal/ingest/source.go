package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/deltactl/deltactl/internal/errs"
	"github.com/deltactl/deltactl/logstore"
)

// source is input that can be read any number of times.
type source struct {
	name string // for people
	// Either file is open, or store has key, or key is a local path.
	file  *os.File
	store *logstore.Store
	key   string
}

// randomAccess is an open source that need not be read in order.
type randomAccess struct {
	*io.SectionReader
	close func() error
}

func (r randomAccess) Close() error { return r.close() }

func (s *source) openAt(ctx context.Context) (randomAccess, error) {
	if s.store != nil {
		f, err := s.store.OpenFile(ctx, s.key, nil)
		if err != nil {
			return randomAccess{}, err
		}
		return randomAccess{io.NewSectionReader(f, 0, f.Size()), f.Close}, nil
	}
	f, done := s.file, func() error { return nil }
	if f == nil {
		var err error
		if f, err = os.Open(s.key); err != nil {
			return randomAccess{}, err
		}
		done = f.Close
	}
	info, err := f.Stat()
	if err != nil {
		return randomAccess{}, errors.Join(err, done())
	}
	return randomAccess{io.NewSectionReader(f, 0, info.Size()), done}, nil
}

func (s *source) open(ctx context.Context) (io.ReadCloser, error) {
	if s.store == nil {
		return s.openAt(ctx)
	}
	r, err := s.store.NewReader(ctx, s.key)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errNoFile(s.name)
	}
	return r, err
}

func errNoFile(name string) error {
	return errs.New(errs.ErrInvalidData, "there is no file %s", name)
}

// Input is a set of files to read.
type Input struct {
	opts    Options
	sources []*source

	mu      sync.Mutex
	cleanup []func()
}

func (in *Input) onClose(f func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.cleanup = append(in.cleanup, f)
}

// Open finds the files that names stand for: paths, URLs, patterns of either,
// and "-" for Options.Stdin. Pipes are copied to a temporary file.
func Open(ctx context.Context, names []string, opts Options) (*Input, error) {
	if err := opts.normalize(); err != nil {
		return nil, err
	}
	in := &Input{opts: opts}
	for _, name := range names {
		if err := in.add(ctx, name); err != nil {
			in.Close()
			return nil, err
		}
	}
	return in, nil
}

// Close releases connections and temporary files.
func (in *Input) Close() {
	for _, f := range in.cleanup {
		f()
	}
	in.cleanup = nil
}

const wildcards = "*?["

func (in *Input) add(ctx context.Context, name string) error {
	if name == "-" {
		if in.opts.Stdin == nil {
			return usagef("standard input can be read only once")
		}
		r := in.opts.Stdin
		in.opts.Stdin = nil
		return in.addPipe(ctx, "standard input", r)
	}
	info, err := os.Stat(name)
	switch {
	case err == nil && info.IsDir():
		return errs.WithHint(usagef("%s is a folder", name), "name its files, as in '%s'", filepath.Join(name, "*.csv"))
	case err == nil && info.Mode().IsRegular():
		in.sources = append(in.sources, &source{name: name, key: name})
		return nil
	case err == nil:
		f, err := os.Open(name)
		if err != nil {
			return err
		}
		defer func() { _ = f.Close() }()
		return in.addPipe(ctx, name, f)
	case strings.Contains(name, "://"):
		return in.addFromStore(ctx, name)
	case strings.ContainsAny(name, wildcards):
		return in.addLocalMatches(name)
	case errors.Is(err, fs.ErrNotExist):
		return errNoFile(name)
	}
	return err
}

func (in *Input) addPipe(ctx context.Context, name string, r io.Reader) error {
	f, remove, err := spool(ctx, r)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	in.onClose(remove)
	in.sources = append(in.sources, &source{name: name, file: f})
	return nil
}

// spool copies r to a temporary file. It returns when ctx ends, even if r is silent.
func spool(ctx context.Context, r io.Reader) (f *os.File, remove func(), err error) {
	if f, err = os.CreateTemp("", "deltactl-input-"); err != nil {
		return nil, nil, errs.WithHint(err, "set TMPDIR to a folder with room for the input")
	}
	_ = os.Remove(f.Name()) // where an open file can be removed, not even a crash leaves it behind
	discard := func() {
		_ = f.Close()
		_ = os.Remove(f.Name())
	}
	done := make(chan error, 1)
	go func() {
		_, err := io.Copy(struct{ io.Writer }{f}, r)
		done <- err
	}()
	select {
	case err = <-done:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		discard()
	}
	return f, discard, err
}

// splitPattern separates the folders before the first wildcard from the rest.
func splitPattern(pattern string) (dir, rest string) {
	end := strings.IndexAny(pattern, wildcards)
	if end < 0 {
		end = len(pattern)
	}
	cut := strings.LastIndexByte(pattern[:end], '/') + 1
	return pattern[:cut], pattern[cut:]
}

func (in *Input) addLocalMatches(pattern string) error {
	dir, rest := splitPattern(filepath.ToSlash(pattern))
	parts, before := strings.Split(rest, "/"), len(in.sources)
	root := os.DirFS(filepath.Clean(dir))
	var visit fs.WalkDirFunc
	visit = func(key string, entry fs.DirEntry, err error) error {
		if err != nil || key == "." {
			return err
		}
		if entry.Type()&fs.ModeSymlink != 0 {
			if info, err := fs.Stat(root, key); err == nil && info.IsDir() {
				if slices.Contains(parts[:min(len(parts), 1+strings.Count(key, "/"))], "**") { // as in a shell, ** stays out of links, which may loop
					return nil
				}
				return fs.WalkDir(root, key, visit)
			}
		}
		if entry.IsDir() && !matchParts(parts, strings.Split(key, "/"), true) {
			return fs.SkipDir
		}
		if !entry.IsDir() && matchParts(parts, strings.Split(key, "/"), false) {
			name := filepath.FromSlash(dir + key)
			in.sources = append(in.sources, &source{name: name, key: name})
		}
		return nil
	}
	if err := fs.WalkDir(root, ".", visit); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return in.requireMatch(before, pattern)
}

func (in *Input) requireMatch(before int, pattern string) error {
	if len(in.sources) == before {
		return errs.New(errs.ErrInvalidData, "no file matches %s", pattern)
	}
	return nil
}

func (in *Input) addFromStore(ctx context.Context, url string) error {
	dir, rest := splitPattern(url)
	if rest == "" || strings.HasSuffix(dir, "://") {
		return errs.WithHint(usagef("an input URL must name a file"), "name a folder's files with a pattern such as 's3://bucket/folder/*.csv'")
	}
	store, err := logstore.Open(ctx, dir, in.opts.Store)
	if err != nil {
		return err
	}
	in.onClose(func() { _ = store.Close() })
	found := func(key string) {
		in.sources = append(in.sources, &source{name: store.URL() + "/" + key, store: store, key: key})
	}
	first := strings.IndexAny(rest, wildcards)
	if first < 0 {
		found(rest)
		return nil
	}
	parts, before := strings.Split(rest, "/"), len(in.sources)
	for object, err := range store.List(ctx, &logstore.ListOptions{Prefix: rest[:first], Recursive: len(parts) > 1 || rest == "**"}) {
		if err != nil {
			return err
		}
		if object.Key == rest || matchParts(parts, strings.Split(object.Key, "/"), false) {
			found(object.Key)
		}
	}
	return in.requireMatch(before, store.URL()+"/"+rest)
}

// matchParts matches a path against a pattern in which ** stands for any
// folders. With prefix, it is enough that something under the path could match.
// As in Spark, a wildcard does not match a leading dot or underscore.
func matchParts(pattern, parts []string, prefix bool) bool {
	if len(parts) == 0 {
		return len(pattern) > 0 == prefix
	}
	if len(pattern) == 0 {
		return false
	}
	hidden := strings.IndexAny(parts[0], "._") == 0 && strings.IndexAny(pattern[0], wildcards) == 0
	if pattern[0] == "**" {
		return matchParts(pattern[1:], parts, prefix) ||
			!hidden && (len(pattern) == 1 || matchParts(pattern, parts[1:], prefix))
	}
	ok, _ := path.Match(pattern[0], parts[0]) // a malformed pattern matches nothing
	return (ok && !hidden || pattern[0] == parts[0]) && matchParts(pattern[1:], parts[1:], prefix)
}
