package deltalog

import (
	"context"

	"github.com/deltactl/deltactl/logstore"
)

// Table is a handle on a table's location. It is safe for concurrent use.
// It remembers the newest state that it has seen, so keep one handle per table:
// asking it for the latest version again reads only the commits since.
type Table struct {
	store     *logstore.Store
	ownsStore bool
	opts      Options
	newest    newestState
}

// Open returns a handle on the table at a path or a URL. It reads nothing, so
// the table need not exist yet.
func Open(ctx context.Context, uri string, opts *Options) (*Table, error) {
	t := &Table{opts: opts.withDefaults(), ownsStore: true}
	var err error
	if t.store, err = logstore.Open(ctx, uri, t.opts.Store); err != nil {
		return nil, err
	}
	return t, nil
}

// OpenStore returns a handle on the table at the root of a store.
func OpenStore(store *logstore.Store, opts *Options) *Table {
	return &Table{store: store, opts: opts.withDefaults()}
}

// URL returns the table's location in canonical form, without credentials.
func (t *Table) URL() string { return t.store.URL() }

// Store returns the store that is rooted at the table.
func (t *Table) Store() *logstore.Store { return t.store }

// Close releases the connections of a store that [Open] opened.
func (t *Table) Close() error {
	if !t.ownsStore {
		return nil
	}
	return t.store.Close()
}
