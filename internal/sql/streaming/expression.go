package streaming

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/deltactl/deltactl/internal/sql/syntax"
)

func opensQuery(ts syntax.Tokens, i int) bool {
	return ts.At(i).Is("(") && ts.At(i+1).IsAny("SELECT", "WITH", "FROM", "VALUES", "PIVOT", "UNPIVOT")
}

// outsideSubqueries yields the indexes of an expression's own tokens.
func outsideSubqueries(ts syntax.Tokens) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; i < len(ts); i++ {
			if opensQuery(ts, i) {
				i = ts.Skip(i) - 1
			} else if !yield(i) {
				return
			}
		}
	}
}

// findOwn returns the index of the first token outside subqueries that matches, or -1.
func findOwn(ts syntax.Tokens, matches func(ts syntax.Tokens, i int) bool) int {
	for i := range outsideSubqueries(ts) {
		if matches(ts, i) {
			return i
		}
	}
	return -1
}

func isNamed(t syntax.Token, name string) bool {
	return t.IsName() && strings.EqualFold(t.Value(), name)
}

// isCall reports whether token i is the name in a call of one of the functions.
func isCall(ts syntax.Tokens, i int, functions ...string) bool {
	return ts.At(i+1).Is("(") && slices.ContainsFunc(functions, func(f string) bool { return isNamed(ts[i], f) })
}

// isStar tells the star that stands for columns from a product and count(*).
func isStar(ts syntax.Tokens, i int) bool {
	before := ts.At(i - 1)
	return isCall(ts, i, "columns") ||
		ts[i].Is("*") && (i == 0 || before.IsAny(",", ".", "SELECT", "DISTINCT", "ALL"))
}

// mentions reports whether an expression may refer to a column of one of the names.
func mentions(ts syntax.Tokens, names ...string) bool {
	for i, t := range ts {
		if !ts.At(i+1).Is("(") && slices.ContainsFunc(names, func(name string) bool { return isNamed(t, name) }) {
			return true
		}
	}
	return false
}

// unwrap removes the parentheses around a whole expression.
func unwrap(ts syntax.Tokens) syntax.Tokens {
	for ts.At(0).Is("(") && ts.Skip(0) == len(ts) && !opensQuery(ts, 0) {
		ts = ts[1 : len(ts)-1]
	}
	return ts
}

// pathOf returns the names of an expression that is only a column, else nil.
func pathOf(ts syntax.Tokens) (path []string) {
	ts = unwrap(ts)
	for i, t := range ts {
		if i%2 == 0 && t.IsName() {
			path = append(path, t.Value())
		} else if i%2 == 0 || !t.Is(".") {
			return nil
		}
	}
	return path
}

// columnOf returns the name of the column that an expression is, if it is bare
// or qualified by alias, else "".
func columnOf(ts syntax.Tokens, alias string) string {
	path := pathOf(ts)
	if len(path) == 1 || len(path) == 2 && strings.EqualFold(path[0], alias) {
		return path[len(path)-1]
	}
	return ""
}

// conjuncts splits a condition at the ANDs that every passing row satisfies.
func conjuncts(ts syntax.Tokens) (parts []syntax.Tokens) {
	if ts = unwrap(ts); len(ts) == 0 {
		return nil
	}
	if ts.Find("OR") < len(ts) {
		return []syntax.Tokens{ts}
	}
	for i := ts.Find("AND", "BETWEEN"); i < len(ts); i += 1 + ts[i+1:].Find("AND", "BETWEEN") {
		if ts[i].Is("AND") {
			return append(conjuncts(ts[:i]), conjuncts(ts[i+1:])...)
		}
		if i += 1 + ts[i+1:].Find("AND"); i == len(ts) {
			break
		}
	}
	return []syntax.Tokens{ts}
}

// A key is one expression of GROUP BY.
type key struct {
	// written is the expression, or the select item that its number stands for.
	written syntax.Tokens
	// meant is the item's expression if written is its alias, and else written.
	meant syntax.Tokens
}

// keys returns what a block groups by. isColumn tells whether a name is known
// to be a column of the input, which comes before an alias.
func (b *block) keys(isColumn func(string) bool) (keys []key) {
	items, list := b.items(), b.body("GROUP")
	if len(list) == 1 && list[0].IsAny("ALL", "*") {
		for _, it := range items {
			if findOwn(it.expr, isAggregate) < 0 {
				keys = append(keys, key{it.expr, it.expr})
			}
		}
		return keys
	}
	for _, ts := range flatten(list) {
		if n, err := strconv.Atoi(ts.String()); err == nil && n >= 1 && n <= len(items) {
			keys = append(keys, key{items[n-1].expr, items[n-1].expr})
			continue
		}
		k := key{ts, ts}
		if name := columnOf(ts, ""); name != "" && !isColumn(name) {
			for _, it := range items {
				if strings.EqualFold(it.alias, name) && !mentions(it.expr, name) && findOwn(it.expr, isAggregate) < 0 {
					k.meant = it.expr
				}
			}
		}
		keys = append(keys, k)
	}
	return keys
}

// flatten returns the expressions of a list in which (a, b) means a, b.
func flatten(list syntax.Tokens) (all []syntax.Tokens) {
	for _, ts := range list.SplitList() {
		if inner := unwrap(ts); len(inner) < len(ts) {
			all = append(all, flatten(inner)...)
		} else {
			all = append(all, ts)
		}
	}
	return all
}

// An edit puts tokens in the place of a span, which may be empty.
type edit struct {
	span
	with syntax.Tokens
}

func insertion(at int, with syntax.Tokens) edit { return edit{span{at, at}, with} }

// apply makes edits that do not overlap. Those at one place keep their order.
func apply(ts syntax.Tokens, edits []edit) syntax.Tokens {
	slices.SortStableFunc(edits, func(a, b edit) int { return a.start - b.start })
	var pieces []syntax.Tokens
	done := 0
	for _, e := range edits {
		pieces, done = append(pieces, ts[done:e.start], e.with), e.end
	}
	return syntax.Join(append(pieces, ts[done:]), "")
}
