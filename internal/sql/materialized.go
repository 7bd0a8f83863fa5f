package sql

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/deltactl/deltactl/deltalog"
	"github.com/deltactl/deltactl/deltalog/stream"
	"github.com/deltactl/deltactl/internal/bridge"
	"github.com/deltactl/deltactl/internal/errs"
	"github.com/deltactl/deltactl/internal/render"
	"github.com/deltactl/deltactl/internal/sql/catalog"
	"github.com/deltactl/deltactl/internal/sql/streaming"
	"github.com/deltactl/deltactl/internal/sql/syntax"
)

func (x *execution) createMaterializedView(ctx context.Context, s *syntax.CreateMaterializedView) error {
	if s.OrReplace {
		return errs.WithHint(syntax.Errorf(s.Name.Pos, "a materialized view cannot be replaced"), "DROP MATERIALIZED VIEW IF EXISTS comes first")
	}
	o, proceed, err := x.claim(ctx, s.Creation, catalog.Table)
	if !proceed {
		if errors.Is(err, errs.ErrConflict) {
			return errs.WithHint(err, "add IF NOT EXISTS, or drop it first")
		}
		return err
	}
	if x.opts.Location == time.Local {
		return errs.WithHint(syntax.Errorf(s.Name.Pos, "a materialized view keeps its time zone, and Local is another on each machine"),
			"give --timezone a name such as Europe/Paris")
	}
	settings, err := x.viewSettings(s.Query.Settings)
	if err != nil {
		return err
	}
	d := &streaming.Definition{Settings: map[string]string{}, TimeZone: x.opts.Location.String(), Created: x.opts.Tables.Clock().UTC().Truncate(time.Microsecond)}
	for _, setting := range s.Query.Settings {
		d.Settings[setting.Name] = setting.Value
	}
	job, err := x.planStream(ctx, s.Query.Body, settings, d)
	if err != nil {
		return err
	}
	defer job.Close()
	if d.Query, err = x.withAbsolutePaths(ctx, s.Query.Body); err != nil {
		return err
	}
	if d.Start, err = job.Start(ctx); err != nil {
		return err
	}
	if err := checkTyped(job.Schema); err != nil {
		return err
	}
	txn, err := o.table.BeginCreate(ctx, job.Schema, &deltalog.CreateOptions{Properties: map[string]string{materializedViewProperty: d.String()}})
	if err != nil {
		return err
	}
	bridge.Txn(txn).SetOperation("CREATE MATERIALIZED VIEW", nil)
	if _, err := txn.Commit(ctx); err != nil {
		return err
	}
	x.out.Notef("Created materialized view %s.", s.Name)
	view, err := o.table.Snapshot(ctx, deltalog.Latest(), nil)
	if err != nil {
		return err
	}
	return x.refresh(ctx, s.Name, job, view, d)
}

// viewSettings returns the settings of a refresh that ends when it has caught up.
func (x *execution) viewSettings(list []syntax.Setting) (*streaming.Settings, error) {
	settings, err := streaming.ParseSettings(list, x.opts.Location, true)
	if err != nil {
		return nil, err
	}
	if !settings.Streaming {
		return nil, errs.WithHint(errs.New(errs.ErrInvalidArgument, "a materialized view follows its table, so query_mode cannot be table"),
			"CREATE TABLE ... AS keeps the result of one run")
	}
	if settings.Stream.Once = true; !settings.Seeks {
		settings.Stream.Seek = stream.Earliest()
	}
	x.eventTime = settings.Stream.EventTimeColumn
	return settings, nil
}

// withAbsolutePaths writes a query so that it names the same tables from any folder.
func (x *execution) withAbsolutePaths(ctx context.Context, query syntax.Tokens) (string, error) {
	query = slices.Clone(query)
	for i, t := range query {
		if t.Kind != syntax.Quoted || i < 2 || !query.Match(i-2, "delta", ".") || !query.At(i-3).IsAny("FROM", "JOIN", ",", "(", ":") {
			continue
		}
		o, err := x.lookup(ctx, syntax.Name{Text: t.Value(), IsPath: true, Pos: t.Pos})
		if err != nil {
			return "", err
		}
		if o.kind == catalog.Table {
			query[i].Text = syntax.QuoteName(o.table.URL())
		}
	}
	return query.String(), nil
}

func (x *execution) refreshMaterializedView(ctx context.Context, s *syntax.RefreshMaterializedView) error {
	o, err := x.findTable(ctx, s.Name, "is not refreshed")
	if err != nil {
		return err
	}
	view, err := x.snapshot(ctx, o, nil)
	if err != nil {
		return err
	}
	if !isMaterializedView(view) {
		return syntax.Errorf(s.Name.Pos, "%s is a table, not a materialized view", s.Name)
	}
	d, err := streaming.ParseDefinition(view.Metadata().Configuration[materializedViewProperty])
	if err != nil {
		return syntax.At(s.Name.Pos, err)
	}
	if zone := x.opts.Location.String(); zone != d.TimeZone {
		return errs.WithHint(syntax.Errorf(s.Name.Pos, "%s was created in the time zone %s, and this session is in %s", s.Name, d.TimeZone, zone),
			"refresh it with --timezone %s", d.TimeZone)
	}
	for _, setting := range s.Settings {
		if !slices.Contains([]string{"recovery_policy", "ignore_deletes", "skip_change_commits", "replay_speed", "replay_time_column"}, setting.Name) {
			return errs.WithHint(syntax.Errorf(setting.Pos, "a refresh does not take the setting %s", setting.Name),
				"it takes recovery_policy, ignore_deletes, skip_change_commits, replay_speed and replay_time_column")
		}
	}
	settings, err := x.viewSettings(append(d.SettingList(), s.Settings...))
	if err != nil {
		return err
	}
	settings.Seeks, settings.Stream.Once = true, !s.Continuously || x.opts.Once
	query, err := syntax.Tokenize(d.Query)
	if err == nil {
		_, err = syntax.Parse(query)
	}
	if err != nil {
		return errs.New(errs.ErrCorrupt, "the definition of materialized view %s is damaged: %v", s.Name, err)
	}
	for i := range query {
		query[i].Pos = syntax.NoPos
	}
	job, err := x.planStream(ctx, query, settings, d)
	if err != nil {
		return syntax.At(s.Name.Pos, err)
	}
	defer job.Close()
	return x.refresh(ctx, s.Name, job, view, d)
}

func (x *execution) refresh(ctx context.Context, name syntax.Name, job *streaming.Job, view *deltalog.Snapshot, d *streaming.Definition) error {
	done, err := job.Refresh(ctx, view, d)
	switch {
	case done.Commits > 0:
		x.out.Notef("Refreshed %s in %s; it is at version %d, and goes on from %s of its source.", name, render.Count(done.Commits, "commit"), done.Version, done.Offset)
	case err == nil:
		x.out.Notef("Nothing is new; %s is still at version %d.", name, done.Version)
	}
	return err
}
