package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/deltactl/deltactl/actions"
	"github.com/deltactl/deltactl/deltalog"
	"github.com/deltactl/deltactl/internal/render"
)

func init() { register(newDescribeCommand) }

func newDescribeCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "describe TABLE",
		Short:   "Show a table's schema, properties, protocol and size",
		GroupID: groupLook,
		Args:    arguments("TABLE"),
		Example: `  deltactl describe s3://lake/orders
  deltactl describe ./orders --as-of "2024-12-23 16:00" -o json`,
	}
	at := addAtFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		snap, err := at.snapshot(cmd.Context(), a, args[0])
		if err != nil {
			return err
		}
		d, err := describeSnapshot(cmd.Context(), snap)
		if err != nil {
			return err
		}
		if !a.forPeople() {
			return render.Record(a.stdout, d, a.output)
		}
		return d.print(a)
	}
	return cmd
}

type tableDescription struct {
	Version int64 `json:"version"`
	// Timestamp is null if only a checkpoint is left of the version.
	Timestamp        *time.Time          `json:"timestamp"`
	ID               string              `json:"id"`
	Name             string              `json:"name,omitzero"`
	Description      string              `json:"description,omitzero"`
	Location         string              `json:"location"`
	PartitionColumns []string            `json:"partitionColumns"`
	Schema           *actions.StructType `json:"schema"`
	Properties       map[string]string   `json:"properties"`
	Protocol         protocolDescription `json:"protocol"`
	NumFiles         int64               `json:"numFiles"`
	TotalBytes       int64               `json:"totalBytes"`
	TotalRows        *int64              `json:"totalRows"`
}

type protocolDescription struct {
	MinReaderVersion int      `json:"minReaderVersion"`
	MinWriterVersion int      `json:"minWriterVersion"`
	ReaderFeatures   []string `json:"readerFeatures"`
	WriterFeatures   []string `json:"writerFeatures"`
}

func describeSnapshot(ctx context.Context, snap *deltalog.Snapshot) (*tableDescription, error) {
	totals, err := snap.Totals(ctx)
	if err != nil {
		return nil, err
	}
	m, p := snap.Metadata(), snap.Protocol()
	d := &tableDescription{
		Version: snap.Version(), ID: m.ID, Name: m.Name, Description: m.Description, Location: snap.Table().URL(),
		PartitionColumns: m.PartitionColumns, Schema: snap.Schema(), Properties: m.Configuration,
		Protocol: protocolDescription{p.MinReaderVersion, p.MinWriterVersion, p.ReaderFeatures, p.WriterFeatures},
		NumFiles: totals.Files, TotalBytes: totals.Bytes,
	}
	if totals.RowsKnown {
		d.TotalRows = &totals.Rows
	}
	switch committed, err := snap.Timestamp(ctx); {
	case err == nil:
		d.Timestamp = &committed
	case !errors.Is(err, deltalog.ErrUnavailable):
		return nil, err
	}
	return d, nil
}

func (d *tableDescription) print(a *app) error {
	version, rows := fmt.Sprint(d.Version), "unknown: some files have no statistics"
	if d.Timestamp != nil {
		version += ", committed " + a.formatTime(*d.Timestamp)
	}
	if d.TotalRows != nil {
		rows = fmt.Sprint(*d.TotalRows)
	}
	features := slices.Concat(d.Protocol.ReaderFeatures, d.Protocol.WriterFeatures)
	slices.Sort(features)
	pairs := slices.DeleteFunc([][2]string{
		{"location", d.Location},
		{"name", d.Name},
		{"description", d.Description},
		{"id", d.ID},
		{"version", version},
		{"rows", rows},
		{"size", render.Bytes(d.TotalBytes) + " in " + render.Count(d.NumFiles, "file")},
		{"partitioned by", strings.Join(d.PartitionColumns, ", ")},
		{"protocol", fmt.Sprintf("reader %d, writer %d", d.Protocol.MinReaderVersion, d.Protocol.MinWriterVersion)},
		{"features", strings.Join(slices.Compact(features), ", ")},
	}, func(pair [2]string) bool { return pair[1] == "" })
	if err := render.Pairs(a.stdout, pairs); err != nil {
		return err
	}
	var columns, properties [][]string
	for _, f := range d.Schema.Fields {
		comment, _ := f.MetadataString("comment")
		columns = append(columns, []string{f.Name, columnType(f), comment})
	}
	for _, key := range slices.Sorted(maps.Keys(d.Properties)) {
		properties = append(properties, []string{key, d.Properties[key]})
	}
	titles := []render.Column{{Title: "column"}, {Title: "type"}}
	if slices.ContainsFunc(columns, func(c []string) bool { return c[2] != "" }) {
		titles = append(titles, render.Column{Title: "comment"})
	}
	if err := printSection(a.stdout, titles, columns); err != nil {
		return err
	}
	return printSection(a.stdout, []render.Column{{Title: "property"}, {Title: "value"}}, properties)
}

// printSection prints a table after a blank line, unless it has no rows.
func printSection(w io.Writer, columns []render.Column, rows [][]string) error {
	if len(rows) == 0 {
		return nil
	}
	if _, err := io.WriteString(w, "\n"); err != nil {
		return err
	}
	table := render.NewTable(w, columns...)
	for _, row := range rows {
		if err := table.Row(row...); err != nil {
			return err
		}
	}
	return table.Close()
}
