package logstore

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// localCursor is the rest of a walk: the names still to visit in one folder,
// then those of its parents. It is never modified, so a page can be repeated.
type localCursor struct {
	folder string
	names  []string // sorted; a folder's ends in a slash
	parent *localCursor
}

// List reads each folder's names once, and asks for the size and time of only
// those on the page.
func (localDriver) List(ctx context.Context, req ListRequest) (Page, error) {
	at, _ := req.Cursor.(*localCursor)
	if at == nil {
		folder, _ := path.Split(req.Prefix)
		names, err := readNames(folder, req)
		if err != nil {
			return Page{}, err
		}
		at = &localCursor{folder: folder, names: names}
	}
	var page Page
	for room := req.MaxKeys; at != nil && room > 0; {
		if err := ctx.Err(); err != nil {
			return Page{}, err
		}
		files := 0
		for files < min(room, len(at.names)) && !strings.HasSuffix(at.names[files], "/") {
			files++
		}
		switch {
		case len(at.names) == 0:
			at = at.parent
		case files > 0:
			objects, err := statFiles(at.folder, at.names[:files])
			if err != nil {
				return Page{}, err
			}
			if page.Objects == nil {
				page.Objects = objects
			} else {
				page.Objects = append(page.Objects, objects...)
			}
			at, room = at.skip(files), room-files
		case req.Recursive:
			folder := at.folder + at.names[0]
			names, err := readNames(folder, req)
			if err != nil {
				return Page{}, err
			}
			at = &localCursor{folder: folder, names: names, parent: at.skip(1)}
		default:
			page.Folders = append(page.Folders, at.folder+at.names[0])
			at, room = at.skip(1), room-1
		}
	}
	for at != nil && len(at.names) == 0 {
		at = at.parent
	}
	if at != nil {
		page.Next = at
	}
	return page, nil
}

func (c *localCursor) skip(n int) *localCursor {
	return &localCursor{folder: c.folder, names: c.names[n:], parent: c.parent}
}

// openListed opens a folder, or returns nil for one that is missing, and so empty.
func openListed(folder string) (*os.File, error) {
	dir, err := openFolder(folder)
	if isMissing(err) {
		return nil, nil
	}
	return dir, err
}

// readNames returns the sorted names in a folder that the request may want.
func readNames(folder string, req ListRequest) ([]string, error) {
	dir, err := openListed(folder)
	if dir == nil {
		return nil, err
	}
	defer func() { _ = dir.Close() }()
	// A bound matters only in the folders on its own path.
	inside := func(bound string) string {
		if rest, ok := strings.CutPrefix(bound, folder); ok {
			return rest
		}
		return ""
	}
	prefix, after, before := inside(req.Prefix), inside(req.StartAfter), inside(req.EndBefore)
	var names []string
	for err == nil {
		// In batches, so that memory follows the names wanted and not the folder.
		var entries []os.DirEntry
		entries, err = dir.ReadDir(1024)
		for _, entry := range entries {
			name := entry.Name()
			if entry.IsDir() {
				name += "/"
			}
			late := name > after || entry.IsDir() && strings.HasPrefix(after, name)
			if late && (before == "" || name < before) && strings.HasPrefix(name, prefix) {
				names = append(names, name)
			}
		}
	}
	if !errors.Is(err, io.EOF) && !isMissing(err) {
		return nil, err
	}
	slices.Sort(names)
	return names, nil
}

// statFiles describes the files of one folder, on every core. It leaves out
// names that have vanished or are not regular files.
func statFiles(folder string, names []string) ([]Object, error) {
	dir, err := openListed(folder)
	if dir == nil {
		return nil, err
	}
	defer func() { _ = dir.Close() }()
	objects := make([]Object, len(names))
	stat := func(from, to int) (err error) {
		for i := from; i < to; i++ {
			if objects[i], err = statIn(dir, folder, names[i]); err != nil && !isMissing(err) {
				return &os.PathError{Op: "stat", Path: localPath(folder + names[i]), Err: localError(err)}
			}
		}
		return nil
	}
	share := max(len(names)/runtime.GOMAXPROCS(0)+1, 128)
	var group errgroup.Group
	for from := share; from < len(names); from += share {
		group.Go(func() error { return stat(from, min(from+share, len(names))) })
	}
	if err := errors.Join(stat(0, min(share, len(names))), group.Wait()); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(objects, func(o Object) bool { return o.Key == "" }), nil
}
