package ingest

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/deltactl/deltactl/actions"
)

const (
	sniffRows    = 200
	maxTitleRows = 30
)

// csvLayout is what must be known of a CSV file before its rows can be read.
type csvLayout struct {
	dialect
	names    []string
	unnamed  []bool
	header   []string // as written, if there is one
	required int      // the fields that a row must have
	// The rows begin at this byte of the decoded text, on this line.
	dataOffset, dataLine int
	quotesAll            bool // so that "" is the only way to write null
	fenced               bool // by ``` lines
}

// sniffedRow is a row from the head of a file.
type sniffedRow struct {
	cells      []string
	filled     int
	start, end int
	allQuoted  bool
	broken     bool
}

// sniffRowsOf parses the head of a file. A row with bad syntax is taken as one line.
func sniffRowsOf(d dialect, head []byte, i int, whole bool) (rows []sniffedRow) {
	var cells []cell
	var scratch []byte
	for kept := 0; i < len(head) && kept < sniffRows; {
		row := sniffedRow{start: i, allQuoted: true}
		var p *problem
		if cells, row.end, p = d.row(cells[:0], head, i); p != nil {
			row.end, row.broken = i+skipLines(head[i:], 1), true
			cells = []cell{{start: int32(i), end: int32(row.end)}}
		}
		if i = row.end; i == len(head) && !whole {
			break
		}
		for _, c := range cells {
			text := cleanName(string(d.text(head, c, &scratch)))
			row.cells, row.allQuoted = append(row.cells, text), row.allQuoted && c.quoted
			if text != "" {
				row.filled++
			}
		}
		rows, kept = append(rows, row), kept+min(row.filled, 1)
	}
	return rows
}

// score is higher the more the rows look like a table, with a header if one is expected.
func score(rows []sniffedRow, delimiter byte, headed bool) float64 {
	counts, total, width, broken := map[int]int{}, 0, 0, 0
	for _, row := range rows {
		if row.broken {
			broken++
		}
		if row.filled > 0 {
			n := len(row.cells)
			total++
			if counts[n]++; n > 1 && (width == 0 || counts[n] >= counts[width]) {
				width = n
			}
		}
	}
	if width == 0 {
		return -float64(broken)
	}
	result := float64(counts[width])/float64(total) + float64(min(width, 100))/10000 - float64(broken)/float64(total)
	first := slices.IndexFunc(rows, func(r sniffedRow) bool { return r.filled > 1 })
	if headed && first >= 0 && namesOnly(rows[first]) && len(rows[first].cells) == width {
		result += 0.5
	}
	if delimiter != ',' && counts[width] == total && commasAreContent(rows, delimiter) {
		result += 0.02 // more than any width
	}
	return result
}

// commasAreContent reports whether the commas in rows that were split at another
// delimiter belong to their cells: they are in numbers or dates, or between tabs.
func commasAreContent(rows []sniffedRow, delimiter byte) (content bool) {
	for _, row := range rows {
		for _, cell := range row.cells {
			if strings.HasPrefix(cell, ",") || strings.HasSuffix(cell, ",") {
				return false
			}
			content = content || strings.Contains(cell, ",") && (delimiter == '\t' || isValue(cell))
		}
	}
	return content
}

// chooseDialect tries each syntax that the options leave open.
func chooseDialect(opts *Options, delimiters string, head []byte, start int, whole bool) (best dialect, rows []sniffedRow) {
	d := dialect{quote: '"', keepSpaces: opts.KeepSpaces}
	if opts.Quote == "none" {
		d.quote = 0
	} else if opts.Quote != "" {
		d.quote = opts.Quote[0]
	}
	escapes := []bool{opts.BackslashEscapes}
	if !opts.BackslashEscapes && bytes.Contains(head, []byte{'\\', d.quote}) {
		escapes = append(escapes, true)
	}
	var bestScore float64
	for i := range len(delimiters) {
		for j, backslash := range escapes {
			d.delimiter, d.backslash = delimiters[i], backslash
			candidate := sniffRowsOf(d, head, start, whole)
			s := score(candidate, d.delimiter, !opts.NoHeader)
			// One column whose values happen to hold this character is not a table.
			first := slices.IndexFunc(candidate, func(r sniffedRow) bool { return r.filled > 0 })
			if i > 0 && first >= 0 && len(candidate[first].cells) == 1 && s < 0.9 {
				s = min(s, 0)
			}
			if i+j == 0 || s > bestScore {
				best, rows, bestScore = d, candidate, s
			}
		}
	}
	return best, rows
}

// sniffCSV finds the layout of a file from its head. known has the columns that
// it is expected to hold, if any are.
func (f *file) sniffCSV(head []byte, whole bool, delimiters string, known *actions.StructType) (*csvLayout, error) {
	opts, l, start := f.opts, &csvLayout{}, 0
	firstLine := func() string { return strings.TrimRight(string(head[start:start+skipLines(head[start:], 1)]), "\r\n") }
	if l.fenced = strings.HasPrefix(firstLine(), "```"); l.fenced {
		start += skipLines(head, 1)
	}
	if line := strings.Trim(firstLine(), `"`); len(line) == 5 && strings.EqualFold(line[:4], "sep=") && line[4] < 0x80 {
		delimiters, start = line[4:], start+skipLines(head[start:], 1)
	}
	if opts.Delimiter != "" {
		delimiters = opts.Delimiter
	}
	if opts.HeaderRow > 0 {
		start = skipLines(head, opts.HeaderRow-1)
	} else if opts.NoHeader && opts.DataRow > 0 {
		start = skipLines(head, opts.DataRow-1)
	}
	var rows []sniffedRow
	l.dialect, rows = chooseDialect(opts, delimiters, head, start, whole)
	place := func(offset int) string { return (&chunk{data: head, line: 1}).place(f, offset) }

	top := slices.IndexFunc(rows, func(r sniffedRow) bool { return r.filled > 0 })
	if top < 0 {
		return nil, problemf("there is no row of column names").at(place(min(start, len(head))))
	}
	if !opts.NoHeader && opts.HeaderRow == 0 {
		if n := findHeader(rows[top:], known); n > 0 {
			top += n
			f.notef("%s: took this for the header and skipped the lines above it; --header-row chooses another", place(rows[top].start))
		}
	}
	header := rows[top]
	if header.broken {
		_, at, p := l.row(nil, head, header.start)
		return nil, p.at(place(at))
	}
	for i := top + 1; i+1 < len(rows) && len(header.cells) == 1 && !opts.KeepEmptyRows; i++ {
		if rows[i].filled == 0 && !rows[i].allQuoted && (rows[i+1].filled > 0 || rows[i+1].allQuoted) {
			f.notef("%s: skipped blank lines such as this; --keep-empty-rows loads them as null", place(rows[i].start))
			break
		}
	}
	body := slices.DeleteFunc(rows[top+1:], func(r sniffedRow) bool { return r.filled == 0 || l.fenced && r.cells[0] == "```" })
	l.quotesAll = header.allQuoted && !slices.ContainsFunc(body, func(r sniffedRow) bool { return !r.allQuoted })

	l.dataOffset, l.header = header.end, header.cells
	switch {
	case opts.NoHeader:
		l.dataOffset, l.header = start, nil
		header.cells = make([]string, len(header.cells))
		if known != nil {
			copy(header.cells, known.Names())
		}
	case opts.HeaderRow == 0 && countKnown(header, known) == 0 && looksLikeData(header, body):
		return nil, problemf("this looks like data, not the names of columns").
			withHint("pass --no-header if the file has none, or --header-row with the line that it is on").at(place(header.start))
	case opts.DataRow > 0:
		if l.dataOffset = skipLines(head, opts.DataRow-1); l.dataOffset < header.end || l.dataOffset == len(head) && !whole {
			return nil, usagef("%s: --data-row must be a line soon after this header", place(header.start))
		}
	case looksLikeUnits(body):
		line := 1 + countLines(head[:body[0].start])
		return nil, problemf("this looks like a row of units or a second header, not data").
			withHint("skip it with --data-row %d, or load it with --data-row %d", line+1, line).at(place(body[0].start))
	}
	l.dataLine = 1 + countLines(head[:l.dataOffset])
	f.nameColumns(l, header.cells)
	return l, nil
}

// nameColumns gives every column a name of its own.
func (f *file) nameColumns(l *csvLayout, header []string) {
	taken, used := map[string]bool{}, map[string]bool{}
	for _, name := range header {
		taken[foldName(name)] = true
	}
	for i, name := range header {
		unnamed := name == ""
		if !unnamed || f.opts.NoHeader {
			l.required = i + 1
		}
		if unnamed || used[foldName(name)] {
			base, n := name, 2
			if unnamed {
				base, n = "column", i+1
			}
			for name = fmt.Sprintf("%s_%d", base, n); taken[foldName(name)]; name = fmt.Sprintf("%s_%d", base, n) {
				n++
			}
			if !unnamed {
				f.notef("%s: column %d repeats the name %s, and is read as %s", f.name, i+1, base, name)
			}
		}
		taken[foldName(name)], used[foldName(name)] = true, true
		l.names, l.unnamed = append(l.names, name), append(l.unnamed, unnamed && !f.opts.NoHeader)
	}
}

func countKnown(row sniffedRow, known *actions.StructType) (n int) {
	for _, name := range row.cells {
		if known != nil && findField(known, name) >= 0 {
			n++
		}
	}
	return n
}

// findHeader returns the first row after any comments, unless the rows above a
// later one can only be titles.
func findHeader(rows []sniffedRow, known *actions.StructType) int {
	if first := rows[0]; countKnown(first, known) == first.filled || first.cells[0] == "" && first.filled == len(first.cells)-1 {
		return 0
	}
	widest, first := 0, 0
	for _, row := range rows {
		if !row.hashed() {
			widest = max(widest, row.filled)
		}
	}
	var titles []sniffedRow
	for i, row := range rows[:min(len(rows), maxTitleRows)] {
		if row.filled == 0 || isComment(row, rows[i+1:]) {
			continue
		}
		if len(titles) == 0 {
			first = i
		}
		gap := i > 0 && rows[i-1].filled == 0
		confirmed := countKnown(row, known) == row.filled
		for j, name := range row.cells {
			confirmed = confirmed || name != "" && !isValue(name) && valuesBelow(rows[i+1:], j)
		}
		if len(titles) > 0 && 2*row.filled > widest && namesOnly(row) &&
			!slices.ContainsFunc(titles, func(title sniffedRow) bool { return !isTitle(title, row, gap, confirmed) }) {
			return i
		}
		titles = append(titles, row)
	}
	return first
}

func (r sniffedRow) hashed() bool { return strings.HasPrefix(r.cells[0], "#") }

// isComment tells a comment from a header that begins with #, as its column's values may too.
func isComment(row sniffedRow, below []sniffedRow) bool {
	if !row.hashed() || len(below) == 0 {
		return false
	}
	if len(row.cells) != len(below[0].cells) {
		return true
	}
	return below[0].hashed() && slices.ContainsFunc(below, func(r sniffedRow) bool {
		return r.filled > 0 && (!r.hashed() || len(r.cells) != len(row.cells))
	})
}

// isTitle reports whether a row can be passed over for the header below it. More
// is allowed if a gap precedes that, or its columns confirm it to be a header.
func isTitle(row, header sniffedRow, gap, confirmed bool) bool {
	switch {
	case row.filled == 1 && header.filled > 1:
		return true
	case row.filled < header.filled:
		return gap || confirmed && (2*row.filled <= header.filled || len(row.cells) < len(header.cells))
	}
	label := strings.HasSuffix(row.cells[0], ":") || row.filled == 1 && strings.Contains(row.cells[0], " ")
	return gap && confirmed && label
}

// isValue reports whether a cell holds a number, a date or a boolean.
func isValue(cell string) bool {
	var p profile
	p.addText([]byte(cell))
	return cell != "" && (p.by[0].kinds&kindText == 0 || p.by[1].kinds&kindText == 0) && p.by[0].kinds != kindNullWord
}

// isName reports whether a cell could name a column, as years and positions do.
func isName(cell string, position int) bool {
	return !isValue(cell) || isYear(cell) || cell == strconv.Itoa(position)
}

func isYear(cell string) bool {
	n, err := strconv.Atoi(cell)
	return err == nil && n >= 1800 && n <= 2200
}

func namesOnly(row sniffedRow) bool {
	for i, cell := range row.cells {
		if !isName(cell, i) || i == 0 && isValue(cell) {
			return false
		}
	}
	return true
}

// valuesBelow reports whether a column of rows holds values and no text.
func valuesBelow(rows []sniffedRow, column int) bool {
	values := 0
	for _, row := range rows {
		switch {
		case column >= len(row.cells) || row.cells[column] == "" || isNullWord([]byte(row.cells[column])):
		case isValue(row.cells[column]):
			values++
		default:
			return false
		}
	}
	return values > 0
}

// looksLikeData reports whether header has values where the rows do, and text nowhere that they do not.
// Years and positions pass for names, unless one stands alone or above more years.
func looksLikeData(header sniffedRow, body []sniffedRow) bool {
	if header.cells[0] == "" && header.filled == len(header.cells)-1 {
		return false // an index column, as pandas writes it
	}
	alike, numerals := false, 0
	for i, cell := range header.cells {
		switch {
		case len(body) > 0 && !valuesBelow(body, i), cell == "", isNullWord([]byte(cell)):
		case !isValue(cell):
			return false
		case !isName(cell, i), isYear(cell) && yearsBelow(body, i):
			alike = true
		default:
			numerals++
		}
	}
	return alike || numerals == 1
}

func yearsBelow(rows []sniffedRow, column int) bool {
	return len(rows) > 0 && !slices.ContainsFunc(rows, func(r sniffedRow) bool {
		return column < len(r.cells) && isValue(r.cells[column]) && !isYear(r.cells[column])
	})
}

// looksLikeUnits reports whether the first row has short words above columns of
// values, and no value of its own.
func looksLikeUnits(body []sniffedRow) bool {
	if len(body) < 3 || len(body[0].cells) < 2 || slices.ContainsFunc(body[0].cells, isValue) {
		return false
	}
	units := 0
	for i, cell := range body[0].cells {
		if cell != "" && len(cell) <= 16 && !isNullWord([]byte(cell)) && valuesBelow(body[1:], i) {
			units++
		}
	}
	return units > 0 && units == body[0].filled || units > 1 && body[0].cells[0] == ""
}
