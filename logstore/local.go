package logstore

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

// localDriver is the machine's file system. Its keys are absolute paths without
// the first slash.
type localDriver struct{}

func localPath(key string) string {
	if runtime.GOOS == "windows" {
		return filepath.FromSlash(key)
	}
	return "/" + key
}

// localError drops the path, which the Store adds, and counts a file in the
// place of a folder as a missing object.
func localError(err error) error {
	if errors.Is(err, syscall.ENOTDIR) {
		return ErrNotExist
	}
	if pe, ok := errors.AsType[*fs.PathError](err); ok {
		return pe.Err
	}
	return err
}

func isMissing(err error) bool { return errors.Is(localError(err), ErrNotExist) }

// localObject describes a file. Its ETag tells a recreated file from the old.
func localObject(key string, size int64, modTime time.Time, inode uint64) Object {
	var buf [48]byte
	tag := strconv.AppendUint(buf[:0], inode, 16)
	tag = strconv.AppendInt(append(tag, '-'), modTime.UnixNano(), 16)
	tag = strconv.AppendInt(append(tag, '-'), size, 16)
	return Object{Key: key, Size: size, ModTime: modTime.UTC(), ETag: string(tag)}
}

func (localDriver) Traits() Traits {
	return Traits{Bucket: "file://", Local: true, Concurrency: max(2*runtime.GOMAXPROCS(0), 8), PartSize: 256 << 10, DeleteBatch: 250}
}

// localBody is a range of an open file.
type localBody struct {
	*io.SectionReader
	io.Closer
}

func (localDriver) Get(_ context.Context, key string, off, n int64) (Body, error) {
	// Opening a pipe must not hang. The flag also saves os two system calls.
	f, err := os.OpenFile(localPath(key), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return Body{}, localError(err)
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = ErrNotExist
	}
	if err != nil {
		_ = f.Close()
		return Body{}, localError(err)
	}
	if left := max(info.Size()-off, 0); n < 0 || n > left {
		n = left
	}
	tag := localObject(key, info.Size(), info.ModTime(), inodeOf(info)).ETag
	return Body{ReadCloser: &localBody{io.NewSectionReader(f, off, n), f}, Length: n, LengthKnown: true, ETag: tag}, nil
}

func (localDriver) Stat(_ context.Context, key string) (Object, error) {
	info, err := os.Stat(localPath(key))
	if err != nil {
		return Object{}, localError(err)
	}
	if !info.Mode().IsRegular() {
		return Object{}, ErrNotExist
	}
	return localObject(key, info.Size(), info.ModTime(), inodeOf(info)), nil
}

func (localDriver) Delete(ctx context.Context, folder string, keys []string) ([]string, error) {
	root, err := os.OpenRoot(localPath(folder))
	if errors.Is(err, ErrNotExist) {
		return keys, nil
	}
	if err != nil {
		return nil, localError(err)
	}
	defer func() { _ = root.Close() }()
	parents := map[string]bool{}
	defer func() {
		for dir := range parents {
			removeEmptyFolders(root, dir)
		}
	}()
	for i, key := range keys {
		if err := ctx.Err(); err != nil {
			return keys[:i], err
		}
		if err := root.Remove(key); err != nil && !isMissing(err) {
			return keys[:i], err
		}
		parents[path.Dir(key)] = true
	}
	return keys, nil
}

// removeEmptyFolders removes dir and its parents, as far as they are empty.
func removeEmptyFolders(root *os.Root, dir string) {
	for ; dir != "."; dir = path.Dir(dir) {
		if info, err := root.Lstat(dir); err != nil || !info.IsDir() || root.Remove(dir) != nil {
			return
		}
	}
}

func (localDriver) Close() error { return nil }
