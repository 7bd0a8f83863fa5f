package maintain

import "github.com/deltactl/deltactl/actions"

// Change says how one commit alters a table.
type Change struct {
	// These count data files. One whose deletion vector changes is both removed and added.
	AddedFiles, AddedBytes, RemovedFiles, RemovedBytes int64
	// RowsBefore and RowsAfter count the table's rows. Each is 0 unless it is
	// known, which takes a count in the log for every file.
	RowsBefore, RowsAfter           int64
	RowsBeforeKnown, RowsAfterKnown bool

	_ struct{}
}

// noChange is that of an empty table, before any file has been counted.
var noChange = Change{RowsBeforeKnown: true, RowsAfterKnown: true}

func (c *Change) countBefore(add *actions.Add) { addRows(&c.RowsBefore, &c.RowsBeforeKnown, add) }
func (c *Change) countAfter(add *actions.Add)  { addRows(&c.RowsAfter, &c.RowsAfterKnown, add) }

func addRows(total *int64, known *bool, add *actions.Add) {
	if rows, ok := add.LiveRecords(); ok && *known {
		*total += rows
	} else {
		*total, *known = 0, false
	}
}
