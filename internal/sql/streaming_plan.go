package sql

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/deltactl/deltactl/actions"
	"github.com/deltactl/deltactl/deltalog"
	"github.com/deltactl/deltactl/deltalog/stream"
	"github.com/deltactl/deltactl/internal/bridge"
	"github.com/deltactl/deltactl/internal/errs"
	"github.com/deltactl/deltactl/internal/feed"
	"github.com/deltactl/deltactl/internal/sql/catalog"
	"github.com/deltactl/deltactl/internal/sql/streaming"
	"github.com/deltactl/deltactl/internal/sql/syntax"
	"github.com/deltactl/deltactl/internal/sql/tree"
)

// planStream plans a query that follows its first table, and completes the
// settings from its WHERE. view is nil unless the query is a materialized
// view's. The caller closes the job.
func (x *execution) planStream(ctx context.Context, body syntax.Tokens, settings *streaming.Settings, view *streaming.Definition) (*streaming.Job, error) {
	q, at, err := parseStream(body, view)
	if err != nil {
		return nil, err
	}
	tables, err := x.deltaTables(ctx, q.Tokens)
	if err != nil {
		return nil, err
	}
	source, err := x.followedTable(ctx, q.Tokens, at, tables)
	if err != nil {
		return nil, err
	}
	job := &streaming.Job{Source: source.object.table, Settings: settings, Notef: x.out.Notef, Warnf: x.out.Notef}
	if logger := x.opts.Tables.Logger; logger != nil {
		job.Warnf = func(format string, args ...any) { logger.Warn(fmt.Sprintf(format, args...)) }
	}
	_, eventTime, err := feed.TimeColumns(bridge.State(source.snapshot).Def, settings.Stream.EventTimeColumn, x.opts.Location)
	if err != nil {
		return nil, err
	}
	if eventTime != nil {
		job.EventTime = eventTime.Columns()[0]
	}

	var input *streaming.Input
	var schema *actions.StructType
	var filter *tree.Filter
	source.Rename = func(system []string) syntax.Tokens {
		schema = streaming.WithSystemColumns(source.Schema, system)
		input = streaming.NewInput(x.db, schema)
		return x.bind(func(ctx context.Context, f *tree.Filter) (syntax.Tokens, error) {
			filter = x.restate(ctx, onEventColumn(f, system, eventTime, schema), schema)
			return input.Subquery, nil
		})
	}
	readTwice := false
	x.onRead = func(read *deltalog.Snapshot) { readTwice = readTwice || read == source.snapshot }
	planned, err := q.Expand(expansions(tables))
	if err == nil {
		planned, err = x.plan(ctx, planned, nil)
	}
	if x.onRead = nil; err != nil {
		return nil, err
	}
	if readTwice {
		return nil, streaming.TwoStreams(source.object.name.Pos)
	}
	now, err := x.time(ctx, syntax.Compose("now()"))
	if err != nil {
		return nil, err
	}
	if !settings.Seeks {
		// A table's own column of that name is an event time too.
		if err := x.seekByBounds(ctx, q, settings, eventTime != nil || source.Schema.Index(streaming.TimeColumn) >= 0, now); err != nil {
			return nil, err
		}
	}
	if job.Plan, err = q.Compile(ctx, x.db, planned, input, now); err != nil {
		return nil, err
	}
	if where := bindFilter(job.Pushable(filter), schema); where != nil {
		settings.Stream.Where = where.String()
	}
	return job, nil
}

// parseStream returns a query, and where in its tokens the followed table is named.
func parseStream(body syntax.Tokens, view *streaming.Definition) (q *streaming.Query, at int, err error) {
	parse := func(lowered syntax.Tokens) (err error) {
		if q, err = streaming.Parse(lowered); err == nil {
			at, err = q.Follow()
		}
		return err
	}
	if body, err = syntax.Lower(body); err != nil {
		return nil, 0, err
	}
	if err := parse(body); err != nil || view == nil {
		return q, at, err
	}
	if err := q.CheckClock(); err != nil {
		return nil, 0, err
	}
	err = parse(streaming.StopClock(body, view.Created))
	return q, at, err
}

// followedTable returns the one of tables that is named at a token.
func (x *execution) followedTable(ctx context.Context, query syntax.Tokens, at int, tables []deltaTable) (*deltaTable, error) {
	first := query.At(at)
	i := slices.IndexFunc(tables, func(t deltaTable) bool { return t.Start == at })
	switch {
	case i < 0 && first.IsName() && !query.At(at+1).IsAny("(", "."):
		if o, err := x.lookup(ctx, syntax.Name{Text: first.Value(), Pos: first.Pos}); err == nil && o.kind == catalog.View {
			return nil, errs.WithHint(syntax.Errorf(first.Pos, "%s is a view, and only a table can be followed", o.name),
				"write the view's query in its place, or make it a materialized view")
		}
		fallthrough
	case i < 0:
		return nil, streaming.NothingToFollow(first.Pos, "what comes first in FROM is not a Delta table")
	case tables[i].object.kind != catalog.Table || query[tables[i].End-1].AsOf != nil:
		return nil, streaming.NothingToFollow(first.Pos, "a snapshot or a past version gains no rows")
	}
	return &tables[i], nil
}

// seekByBounds starts a stream where its WHERE can first be true.
func (x *execution) seekByBounds(ctx context.Context, q *streaming.Query, settings *streaming.Settings, byEvent bool, now time.Time) error {
	opts := &settings.Stream
	bounds, tested := q.Bounds()
	const earliest = -math.MaxInt64
	latest, found := int64(earliest), false
	for _, bound := range bounds {
		v, _, err := x.scalar(ctx, bound, actions.Timestamp)
		if errors.Is(err, errs.ErrInvalidArgument) && !errors.Is(err, errs.ErrInvalidData) {
			continue // it depends on the row
		} else if err != nil {
			return err
		}
		if !v.Null {
			latest, found = max(latest, v.Int), true
		}
	}
	switch {
	case !found:
		if opts.Seek == stream.Latest() && q.NamesEarliest {
			return errs.WithHint(errs.New(errs.ErrInvalidArgument, "earliest_timestamp() does not say where to start here"),
				"join _tp_time > earliest_timestamp() to the table's WHERE by AND, or add SETTINGS seek_to = 'earliest'")
		}
		if tested && opts.Seek == stream.Latest() {
			x.out.Notef("WHERE puts no fixed lower bound on _tp_time, so the stream starts with the next commit.")
		}
	case latest == earliest, byEvent && !opts.NoBackfill:
		opts.Seek = stream.Earliest()
	case byEvent:
		opts.Seek = stream.AtVersion(0) // any commit may hold such rows
	default:
		// Commit times count in milliseconds.
		opts.Seek = stream.AtTime(time.UnixMicro(min(latest, now.UnixMicro())).Truncate(time.Millisecond))
	}
	return nil
}
