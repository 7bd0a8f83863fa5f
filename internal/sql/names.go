package sql

import (
	"context"
	"slices"

	"github.com/deltactl/deltactl/deltalog"
	"github.com/deltactl/deltactl/internal/errs"
	"github.com/deltactl/deltactl/internal/sql/catalog"
	"github.com/deltactl/deltactl/internal/sql/syntax"
	"github.com/deltactl/deltactl/logstore"
)

// An object is what a name stands for.
type object struct {
	name syntax.Name
	// kind is empty if the name is free.
	kind catalog.Kind
	// table is the table, a snapshot's table, or where a new table would be.
	table *deltalog.Table
	// query is a view's text.
	query string
}

func (o object) String() string { return string(o.kind) + " " + o.name.String() }

// tableIn returns the session's handle on a folder of the warehouse.
func (s *Session) tableIn(folder string) *deltalog.Table {
	return s.keep(deltalog.OpenStore(s.warehouse.Sub(folder), &s.opts.Tables))
}

// tableAt returns the session's handle on a path or URL.
func (s *Session) tableAt(ctx context.Context, uri string) (*deltalog.Table, error) {
	table, err := deltalog.Open(ctx, uri, &s.opts.Tables)
	if err != nil {
		return nil, err
	}
	return s.keep(table), nil
}

func (s *Session) keep(table *deltalog.Table) *deltalog.Table {
	if known, ok := s.tables[table.URL()]; ok {
		_ = table.Close() // it has made no request
		return known
	}
	s.tables[table.URL()] = table
	return table
}

func sameRoot(a, b *logstore.Store) bool { return a.Contains(b) && b.Contains(a) }

// lookup finds what the warehouse records under a name, which may be nothing.
func (s *Session) lookup(ctx context.Context, name syntax.Name) (o object, err error) {
	o.name = name
	if name.IsPath {
		if o.table, err = s.tableAt(ctx, name.Text); err != nil {
			return o, syntax.At(name.Pos, err)
		}
		exists, err := catalog.IsTable(ctx, o.table.Store())
		if exists {
			o.kind = catalog.Table
		}
		return o, err
	}
	entry, err := s.catalog.Lookup(ctx, name.Text)
	if err != nil {
		return o, syntax.At(name.Pos, err)
	}
	return s.objectOf(ctx, name, entry)
}

func (s *Session) objectOf(ctx context.Context, name syntax.Name, entry catalog.Entry) (o object, err error) {
	o = object{name: name, kind: entry.Kind, query: entry.Query}
	switch {
	case entry.Kind != catalog.Snapshot:
		o.table = s.tableIn(entry.Name)
	case entry.URL == "":
		o.table = s.tableIn(entry.Table)
	default:
		o.table, err = s.tableAt(ctx, entry.URL)
	}
	return o, err
}

// find returns what a name stands for, which must be something.
func (s *Session) find(ctx context.Context, name syntax.Name) (object, error) {
	o, err := s.lookup(ctx, name)
	if err == nil && o.kind == "" {
		err = s.notFound(name)
	}
	return o, err
}

func (s *Session) notFound(name syntax.Name) error {
	if name.IsPath {
		return syntax.At(name.Pos, errs.New(errs.ErrNotFound, "there is no Delta table at %s", name.Text))
	}
	return syntax.At(name.Pos, errs.WithHint(
		errs.New(errs.ErrNotFound, "there is no table, view or snapshot named %s in %s", name, s.warehouse.URL()),
		"SHOW TABLES lists the names, and --warehouse chooses another folder"))
}

// findTable returns a Delta table. lacks completes "a view ..." in the error
// for anything else.
func (s *Session) findTable(ctx context.Context, name syntax.Name, lacks string) (object, error) {
	o, err := s.find(ctx, name)
	if err == nil && o.kind != catalog.Table {
		err = syntax.Errorf(name.Pos, "%s is a %s, which %s", name, o.kind, lacks)
	}
	return o, err
}

// Names returns the names in the warehouse, in order, for completion.
func (s *Session) Names(ctx context.Context) ([]string, error) {
	tables, err := s.catalog.Tables(ctx)
	if err != nil {
		return nil, err
	}
	records, err := s.catalog.Records(ctx)
	var names []string
	for _, entry := range append(tables, records...) {
		names = append(names, entry.Name)
	}
	slices.Sort(names)
	return slices.Compact(names), err
}
