package sql

import (
	"context"

	"github.com/deltactl/deltactl/internal/sql/syntax"
)

func (x *execution) changesSource(_ context.Context, pos int, _ []syntax.Tokens) (syntax.Tokens, error) {
	return nil, syntax.Errorf(pos, "table_changes is not supported")
}
