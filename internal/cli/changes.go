package cli

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/cobra"

	"github.com/deltactl/deltactl/deltalog"
	"github.com/deltactl/deltactl/internal/render"
)

func init() { register(newChangesCommand) }

func newChangesCommand(a *app) *cobra.Command {
	opts := deltalog.ScanOptions{ReuseMemory: true}
	cmd := &cobra.Command{
		Use:   "changes TABLE",
		Short: "Print the rows that a range of commits inserted, updated and deleted",
		Long: `Print the change data feed: each changed row, with _change_type, _commit_version
and _commit_timestamp. Both ends of the range are included, and it ends at the
latest version unless told otherwise.

The table must have had delta.enableChangeDataFeed throughout. To compare two
versions of any table, use diff.`,
		GroupID: groupLook,
		Args:    arguments("TABLE"),
		Example: `  deltactl changes ./orders --from-version 40 --to-version 42
  deltactl changes s3://lake/orders --from -2h --where "_change_type = 'delete'" -o jsonl`,
	}
	from := addNamedAtFlags(cmd, "start at", "from-version", "from", "from-snapshot")
	to := addNamedAtFlags(cmd, "end at", "to-version", "to", "to-snapshot")
	cmd.Flag("from").Usage = "start at the first commit at or after `TIME`"
	cmd.Flags().Var((*columnList)(&opts.Columns), "columns", "print only these columns, as `a,b`")
	cmd.Flags().StringVar(&opts.Where, "where", "", "print only rows matching `PREDICATE`")
	cmd.Flags().Int64Var(&opts.Limit, "limit", 0, "print at most `N` rows")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		if len(from.given()) == 0 {
			return usagef("say where the changes start, with --from-version or --from")
		}
		if opts.Limit < 0 {
			return usagef("--limit must be 0 or more")
		}
		first, err := from.resolve(a)
		if err != nil {
			return err
		}
		last, err := to.resolve(a)
		if err != nil {
			return err
		}
		table, err := a.openTable(ctx, args[0])
		if err != nil {
			return err
		}
		opts.Location = a.output.Location
		scan, err := table.Changes(ctx, first, last, &opts)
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
