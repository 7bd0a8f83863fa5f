package deltalog

import (
	"context"

	"github.com/deltactl/deltactl/internal/errs"
)

func (t *Table) namedSnapshot(_ context.Context, name string) (*Snapshot, error) {
	return nil, errs.New(errs.ErrNotFound, "%s has no snapshot named %q", t.URL(), name)
}
