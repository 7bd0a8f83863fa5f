package sql

import (
	"context"
	"strings"

	"github.com/deltactl/deltactl/internal/errs"
	"github.com/deltactl/deltactl/internal/sql/catalog"
	"github.com/deltactl/deltactl/internal/sql/syntax"
)

func (x *execution) drop(ctx context.Context, s *syntax.Drop) error {
	o, err := x.lookup(ctx, s.Name)
	if err != nil {
		return err
	}
	if o.kind == "" {
		if !s.IfExists {
			return x.notFound(s.Name)
		}
		x.out.Notef("There is no %s; nothing was dropped.", s.Name)
		return nil
	}
	is := map[catalog.Kind]syntax.Object{
		catalog.Table: syntax.ObjectTable, catalog.View: syntax.ObjectView, catalog.Snapshot: syntax.ObjectSnapshot,
	}[o.kind]
	if is != s.Object {
		return errs.WithHint(syntax.Errorf(s.Name.Pos, "%s is a %s", s.Name, strings.ToLower(string(is))), "use DROP %s", is)
	}
	switch o.kind {
	case catalog.View:
		err = x.catalog.Remove(ctx, s.Name.Text)
	default:
		err = errs.New(errs.ErrInvalidArgument, "this statement is not supported")
	}
	if err == nil {
		x.out.Notef("Dropped %s.", o)
	}
	return err
}
