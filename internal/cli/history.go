package cli

import (
	"cmp"
	"iter"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/deltactl/deltactl/actions"
	"github.com/deltactl/deltactl/historymanager"
	"github.com/deltactl/deltactl/internal/render"
)

func init() { register(newHistoryCommand) }

func newHistoryCommand(a *app) *cobra.Command {
	var opts historymanager.HistoryOptions
	var to int64
	var noTotals bool
	cmd := &cobra.Command{
		Use:     "history TABLE",
		GroupID: groupLook,
		Short:   "List a table's commits, newest first",
		Long: `List a table's commits, newest first, with the size of the table after each.

In the bar, ` + barRows + ` stands for the table's rows and ` + barLost + ` for those that the commit
took away. A version marked ` + markGone + ` can no longer be rebuilt from the log.
A time copied from here into --as-of selects that version.`,
		Example: `  deltactl history s3://lake/orders --limit 20
  deltactl history s3://lake/orders --from-version 30 --to-version 42
  deltactl history s3://lake/orders --no-totals -o jsonl`,
		Args: arguments("TABLE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("limit") && opts.Limit < 1 {
				return usagef("--limit must be 1 or more")
			}
			if cmd.Flags().Changed("to-version") {
				opts.ToVersion = &to
			}
			opts.Totals = !noTotals
			store, err := a.openStore(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			defer func() { _ = store.Close() }()

			entries := historymanager.New(store, nil).History(cmd.Context(), &opts)
			names := snapshotNames(cmd.Context(), a, store)
			if a.forPeople() {
				view := historyView{app: a, totals: opts.Totals, names: names, width: a.terminalWidth()}
				return view.print(entries)
			}
			return render.Records(a.stdout, historyRecords(entries, names), a.output)
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&opts.Limit, "limit", 0, "list only the newest `N` commits")
	flags.Int64Var(&opts.FromVersion, "from-version", 0, "list back to version `N`")
	flags.Int64Var(&to, "to-version", 0, "list up to version `N` (default the latest)")
	flags.BoolVar(&noTotals, "no-totals", false, "leave out rows, files and bytes, and read only the head of each commit")
	return cmd
}

// historyRecord is a commit for programs: what we work out, then the rest of its commitInfo.
type historyRecord struct {
	Version     int64     `json:"version"`
	Timestamp   time.Time `json:"timestamp"`
	TotalRows   *int64    `json:"totalRows"`
	TotalBytes  *int64    `json:"totalBytes"`
	NumFiles    *int64    `json:"numFiles"`
	RowsChange  *int64    `json:"rowsChange"`
	User        *string   `json:"user"`
	Operation   *string   `json:"operation"`
	Recreatable bool      `json:"recreatable"`
	Snapshots   []string  `json:"snapshots"`

	OperationParameters *map[string]string `json:"operationParameters,omitzero"`
	OperationMetrics    *map[string]string `json:"operationMetrics,omitzero"`
	UserID              *string            `json:"userId,omitzero"`
	UserName            *string            `json:"userName,omitzero"`
	UserMetadata        *string            `json:"userMetadata,omitzero"`
	ReadVersion         *int64             `json:"readVersion,omitzero"`
	IsolationLevel      *string            `json:"isolationLevel,omitzero"`
	IsBlindAppend       *bool              `json:"isBlindAppend,omitzero"`
	EngineInfo          *string            `json:"engineInfo,omitzero"`
	TxnID               *string            `json:"txnId,omitzero"`
	InCommitTimestamp   *int64             `json:"inCommitTimestamp,omitzero"`
	// WriterTimestamp is commitInfo's own timestamp, which time travel never uses.
	WriterTimestamp *int64 `json:"writerTimestamp,omitzero"`

	Extra map[string]jsontext.Value `json:",embed"`
}

func historyRecords(entries iter.Seq2[historymanager.Entry, error], names func() map[int64][]string) iter.Seq2[historyRecord, error] {
	return func(yield func(historyRecord, error) bool) {
		for entry, err := range entries {
			record := newHistoryRecord(entry)
			if err == nil {
				record.Snapshots = names()[entry.Version]
			}
			if !yield(record, err) {
				return
			}
		}
	}
}

func newHistoryRecord(e historymanager.Entry) historyRecord {
	r := historyRecord{Version: e.Version, Timestamp: e.Timestamp, Recreatable: e.Recreatable}
	if t := e.Totals; t != nil {
		r.TotalBytes, r.NumFiles = &t.Bytes, &t.Files
		if t.RowsKnown {
			r.TotalRows = &t.Rows
		}
	}
	if change, ok := rowsChange(e); ok {
		r.RowsChange = &change
	}
	info := e.Info
	if info == nil {
		return r
	}
	r.User, r.Operation = unlessZero(commitUser(info)), unlessZero(info.Operation)
	if info.OperationParameters != nil {
		r.OperationParameters = &info.OperationParameters
	}
	if info.OperationMetrics != nil {
		r.OperationMetrics = &info.OperationMetrics
	}
	r.UserID, r.UserName, r.UserMetadata = unlessZero(info.UserID), unlessZero(info.UserName), unlessZero(info.UserMetadata)
	r.ReadVersion, r.IsolationLevel, r.IsBlindAppend = info.ReadVersion, unlessZero(info.IsolationLevel), info.IsBlindAppend
	r.EngineInfo, r.TxnID = unlessZero(info.EngineInfo), unlessZero(info.TxnID)
	r.InCommitTimestamp, r.WriterTimestamp = info.InCommitTimestamp, unlessZero(info.Timestamp)
	r.Extra = otherCommitInfo(info)
	return r
}

// otherCommitInfo returns the members of a commitInfo that have no field of ours.
// One that bears a field's name, as "version" often does, is left out.
func otherCommitInfo(info *actions.CommitInfo) map[string]jsontext.Value {
	if len(info.Extra) == 0 {
		return nil
	}
	others := make(map[string]jsontext.Value, len(info.Extra))
	for name, raw := range info.Extra {
		if historyFields()[name] {
			continue
		}
		value := jsontext.Value(raw)
		if !value.IsValid() { // it repeats a name, or is not UTF-8: pass it on as text
			value, _ = jsontext.AppendQuote(nil, value)
		}
		others[name] = value
	}
	return others
}

var historyFields = sync.OnceValue(func() map[string]bool {
	names := map[string]bool{}
	for field := range reflect.TypeFor[historyRecord]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names[name] = true
	}
	return names
})

func commitUser(info *actions.CommitInfo) string { return cmp.Or(info.UserName, info.UserID) }

// rowsChange returns how many more rows the table had after a commit than before it.
func rowsChange(e historymanager.Entry) (int64, bool) {
	if e.Totals == nil || e.Previous == nil || !e.Totals.RowsKnown || !e.Previous.RowsKnown {
		return 0, false
	}
	return e.Totals.Rows - e.Previous.Rows, true
}

func unlessZero[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}
