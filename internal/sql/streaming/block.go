package streaming

import (
	"slices"
	"strings"

	"github.com/deltactl/deltactl/internal/sql/syntax"
)

// A span is a run of a query's tokens.
type span struct{ start, end int }

func (s span) holds(i int) bool { return s.start <= i && i < s.end }

// A clause is a keyword, such as WHERE, with the span of what follows it.
type clause struct {
	keyword string
	at      int
	span
}

// A block is one SELECT, cut into its clauses. It does not look inside brackets.
type block struct {
	tokens syntax.Tokens
	span
	clauses []clause
}

// blocksOf cuts a query into the blocks between its set operators.
func blocksOf(ts syntax.Tokens, s span) []*block {
	b := &block{tokens: ts, span: s}
	blocks := []*block{b}
	for i := s.start; i < s.end; i = ts.Skip(i) {
		t, before := ts[i], ts.At(i-1)
		words := 1
		switch {
		case t.Kind != syntax.Word || before.IsAny(".", "AS"):
			continue
		case t.IsAny("UNION", "INTERSECT"), t.Is("EXCEPT") && !before.Is("*"):
			b.endAt(i)
			b = &block{tokens: ts, span: span{i + 1, s.end}}
			blocks = append(blocks, b)
			continue
		case ts.Match(i, "GROUP", "BY"), ts.Match(i, "ORDER", "BY"), ts.Match(i, "USING", "SAMPLE"):
			words = 2
		case t.Is("FROM") && !before.Is("DISTINCT"), t.Is("WITH") && i == s.start:
		case t.IsAny("SELECT", "WHERE", "HAVING", "WINDOW", "QUALIFY", "LIMIT", "OFFSET", "FETCH"):
		default:
			continue
		}
		b.endAt(i)
		b.end = s.end
		b.clauses = append(b.clauses, clause{strings.ToUpper(t.Text), i, span{i + words, s.end}})
	}
	return blocks
}

func (b *block) endAt(i int) {
	if b.end = i; len(b.clauses) > 0 {
		b.clauses[len(b.clauses)-1].end = i
	}
}

// blockOf returns the block whose FROM clause holds token i, or nil.
func blockOf(ts syntax.Tokens, i int) *block {
	for open, depth := i-1, 0; open >= -1; open-- {
		switch t := ts.At(open); {
		case t.Is(")"):
			depth++
		case t.Is("(") && depth > 0:
			depth--
		case t.Is("(") || open < 0:
			inside := span{0, len(ts)}
			if open >= 0 {
				inside = span{open + 1, ts.Skip(open) - 1}
			}
			for _, b := range blocksOf(ts, inside) {
				if from, ok := b.clause("FROM"); ok && from.holds(i) {
					return b
				} else if b.holds(i) && len(b.clauses) > 0 {
					return nil
				}
			}
		}
	}
	return nil
}

func (b *block) clause(keyword string) (clause, bool) {
	i := slices.IndexFunc(b.clauses, func(c clause) bool { return c.keyword == keyword })
	if i < 0 {
		return clause{}, false
	}
	return b.clauses[i], true
}

// body returns what follows a keyword, or nothing if the block lacks it.
func (b *block) body(keyword string) syntax.Tokens {
	c, _ := b.clause(keyword)
	return b.tokens[c.start:c.end:c.end]
}

// whole returns a clause with its keyword, or nothing if the block lacks it.
func (b *block) whole(keyword string) syntax.Tokens {
	c, _ := b.clause(keyword)
	return b.tokens[c.at:c.end:c.end]
}

func (b *block) isDistinct() bool { return b.body("SELECT").At(0).Is("DISTINCT") }

// firstTable returns the index at which the first table of FROM begins.
func (b *block) firstTable() int {
	from, _ := b.clause("FROM")
	if b.tokens.At(from.start + 1).Is(":") {
		return from.start + 2
	}
	return from.start
}

func (b *block) hasJoin() bool {
	from := b.body("FROM")
	return from.Find("JOIN", ",") < len(from)
}

// tableEnd returns the index after the name or the subquery that begins at i.
func tableEnd(ts syntax.Tokens, i int) int {
	for ts.At(i).IsName() && ts.At(i+1).Is(".") {
		i += 2
	}
	return ts.Skip(i)
}

// aliasOf returns the name that qualifies the columns of a table in FROM, and
// whether the query gives it.
func (b *block) aliasOf(table span) (alias string, given bool) {
	ts := b.tokens
	from, _ := b.clause("FROM")
	switch next := ts.At(table.end); {
	case ts.At(table.start - 1).Is(":"):
		return ts.At(table.start - 2).Value(), true
	case next.Is("AS"):
		return ts.At(table.end + 1).Value(), true
	case from.holds(table.end) && next.IsName() && !next.IsAny("JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS", "NATURAL",
		"SEMI", "ANTI", "ASOF", "POSITIONAL", "ON", "USING", "TABLESAMPLE", "PIVOT", "UNPIVOT"):
		return next.Value(), true
	case ts[table.end-1].IsName():
		return ts[table.end-1].Value(), false
	}
	return "windowed", false
}

// An item is one entry of a select list.
type item struct {
	expr  syntax.Tokens
	alias string
}

func (b *block) items() (items []item) {
	list := b.body("SELECT")
	if list.At(0).IsAny("DISTINCT", "ALL") {
		list = list[1:]
	}
	for _, ts := range list.SplitList() {
		items = append(items, itemOf(ts))
	}
	return items
}

func itemOf(ts syntax.Tokens) item {
	n := len(ts)
	last, before := ts.At(n-1), ts.At(n-2)
	switch {
	case n > 2 && ts[1].Is(":"):
		return item{ts[2:], ts[0].Value()}
	case n > 2 && before.Is("AS"):
		return item{ts[:n-2], last.Value()}
	case n < 2, !last.IsName(), before.Kind == syntax.Symbol && !before.IsAny(")", "]", "}"),
		last.IsAny("END", "NULL", "TRUE", "FALSE", "ISNULL", "NOTNULL", "UNKNOWN", "PRECISION", "ZONE"),
		before.IsAny("AND", "OR", "NOT", "IN", "LIKE", "ILIKE", "GLOB", "TO", "ESCAPE", "FROM", "COLLATE", "ZONE"),
		ts.At(n - 3).Is("INTERVAL"), before.Is(")") && ts.Find("INTERVAL") < n && ts.Skip(ts.Find("INTERVAL")+1) == n-1:
		return item{expr: ts}
	}
	return item{ts[:n-1], last.Value()}
}
