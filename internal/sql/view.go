package sql

import (
	"context"
	"strings"

	"github.com/deltactl/deltactl/internal/errs"
	"github.com/deltactl/deltactl/internal/sql/catalog"
	"github.com/deltactl/deltactl/internal/sql/syntax"
)

// claim decides whether a CREATE may make an object of the given kind. It
// returns what the name stands for now, and false if there is nothing to do.
func (x *execution) claim(ctx context.Context, c syntax.Creation, kind catalog.Kind) (o object, proceed bool, err error) {
	if c.Name.IsPath && kind != catalog.Table {
		return o, false, syntax.Errorf(c.Name.Pos, "a %s has a name, not a path", kind)
	}
	if o, err = x.lookup(ctx, c.Name); err != nil {
		return o, false, err
	}
	switch {
	case o.kind == "", o.kind == kind && c.OrReplace:
		return o, true, nil
	case c.IfNotExists:
		x.out.Notef("The %s exists already; nothing was changed.", o)
		return o, false, nil
	}
	hint := "add OR REPLACE or IF NOT EXISTS"
	if o.kind != kind {
		hint = "tables, views and snapshots share their names; choose another"
	}
	return o, false, syntax.At(c.Name.Pos, errs.WithHint(errs.New(errs.ErrConflict, "%s already exists", o), "%s", hint))
}

func (x *execution) createView(ctx context.Context, s *syntax.CreateView) error {
	body, err := tableQuery(s.Query)
	if err != nil {
		return err
	}
	o, proceed, err := x.claim(ctx, s.Creation, catalog.View)
	if !proceed {
		return err
	}
	x.views = []string{strings.ToLower(s.Name.Text)}
	if _, err := x.prepare(ctx, syntax.Compose("FROM (?)", body)); err != nil {
		return err
	}
	entry := catalog.Entry{Kind: catalog.View, Name: s.Name.Text, Query: body.String()}
	if err := x.catalog.Put(ctx, entry, o.kind != ""); err != nil {
		return err
	}
	x.out.Notef("Created view %s.", s.Name)
	return nil
}
