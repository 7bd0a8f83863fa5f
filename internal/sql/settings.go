package sql

import (
	"context"
	"strings"

	"github.com/deltactl/deltactl/internal/errs"
	"github.com/deltactl/deltactl/internal/sql/syntax"
)

// selectWithSettings runs a query that has a SETTINGS clause, or whose session
// streams by default.
func (x *execution) selectWithSettings(ctx context.Context, q *syntax.Query) error {
	if len(q.Settings) == 1 && q.Settings[0].Name == "query_mode" && strings.EqualFold(q.Settings[0].Value, "table") {
		return x.printQuery(ctx, q.Body)
	}
	return errs.New(errs.ErrInvalidArgument, "streaming queries are not supported")
}
