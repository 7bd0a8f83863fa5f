package cli

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/cobra"

	"github.com/deltactl/deltactl/deltalog"
	"github.com/deltactl/deltactl/internal/render"
)

func init() { register(newReadCommand) }

func newReadCommand(a *app) *cobra.Command {
	opts := deltalog.ScanOptions{ReuseMemory: true}
	cmd := &cobra.Command{
		Use:     "read TABLE",
		Short:   "Print a table's rows, as they are or as they were",
		GroupID: groupLook,
		Args:    arguments("TABLE"),
		Example: `  deltactl read ./orders --limit 10
  deltactl read s3://lake/orders --as-of "2 hours ago" --where "total > 100" --columns id,total
  deltactl read s3://lake/orders --version 41 -o parquet > before.parquet`,
	}
	at := addAtFlags(cmd)
	cmd.Flags().Var((*columnList)(&opts.Columns), "columns", "print only these columns, as `a,b`")
	cmd.Flags().StringVar(&opts.Where, "where", "", "print only rows matching `PREDICATE`")
	cmd.Flags().Int64Var(&opts.Limit, "limit", 0, "print at most `N` rows")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		if opts.Limit < 0 {
			return usagef("--limit must be 0 or more")
		}
		snap, err := at.snapshot(ctx, a, args[0])
		if err != nil {
			return err
		}
		opts.Location = a.output.Location
		scan, err := snap.Scan(ctx, &opts)
		if err != nil {
			return err
		}
		batches := scan.Batches(ctx)
		if opts.Limit == 0 && cmd.Flags().Changed("limit") {
			batches = render.Slice[arrow.RecordBatch](nil)
		}
		return render.Rows(a.stdout, scan.Schema(), batches, a.output)
	}
	return cmd
}

// columnList is a flag of column names, split at commas outside backticks.
// It can be repeated.
type columnList []string

func (c *columnList) String() string { return strings.Join(*c, ",") }
func (c *columnList) Type() string   { return "columns" }

func (c *columnList) Set(text string) error {
	quoted, start := false, 0
	for i, r := range text + "," {
		if r == '`' {
			quoted = !quoted
		}
		if r != ',' || quoted {
			continue
		}
		name := strings.TrimSpace(text[start:i])
		if len(name) > 1 && name[0] == '`' && name[len(name)-1] == '`' {
			name = strings.ReplaceAll(name[1:len(name)-1], "``", "`")
		}
		if name == "" {
			return usagef("a column's name is missing")
		}
		*c, start = append(*c, name), i+1
	}
	if quoted {
		return usagef("a backtick is not closed")
	}
	return nil
}
