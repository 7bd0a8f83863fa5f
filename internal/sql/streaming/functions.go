package streaming

import (
	"slices"
	"strings"

	"github.com/deltactl/deltactl/internal/sql/syntax"
)

// aggregateNames lists DuckDB's aggregates and the macros that call one. Asking
// DuckDB takes longer than most queries; a test keeps the two in step.
const aggregateNames = ` any_value approx_count_distinct approx_quantile approx_top_k arbitrary arg_max arg_max_null
	arg_max_nulls_last arg_min arg_min_null arg_min_nulls_last argmax argmin array_agg avg bit_and bit_or bit_xor
	bitstring_agg bool_and bool_or combine_aggr corr count count_if count_star countif covar_pop covar_samp
	decimal_average entropy favg first fsum geomean geometric_mean group_concat grouping grouping_id histogram
	histogram_exact json_group_array json_group_object json_group_structure kahan_sum kurtosis kurtosis_pop last list
	listagg lttb mad max max_by mean median min min_by mode percentile_cont percentile_disc product quantile
	quantile_cont quantile_disc regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy
	regr_syy reservoir_quantile sem skewness stddev stddev_pop stddev_samp string_agg sum sum_no_overflow sumkahan
	var_pop var_samp variance variant_group_array variant_group_object wavg weighted_avg`

func isAggregate(ts syntax.Tokens, i int) bool {
	return ts[i].IsName() && ts.At(i+1).Is("(") && slices.Contains(strings.Fields(aggregateNames), strings.ToLower(ts[i].Value()))
}

// A call is a use of an aggregate function.
type call struct {
	name     string
	distinct bool
	args     []syntax.Tokens
	// filter is the condition of its FILTER clause, if it has one.
	filter syntax.Tokens
}

// parseCall reads the aggregate at token i, and returns the index after it.
func parseCall(ts syntax.Tokens, i int) (c call, end int, err error) {
	end = ts.Skip(i + 1)
	c.name = strings.ToLower(ts[i].Value())
	inside := ts[i+2 : end-1]
	if c.distinct = inside.At(0).Is("DISTINCT"); c.distinct || inside.At(0).Is("ALL") {
		inside = inside[1:]
	}
	if ts.At(i-1).Is(".") || inside.Find("ORDER") < len(inside) || ts.At(end).IsAny("WITHIN", "EXPORT_STATE") {
		return c, 0, refuse(ts[i].Pos, "%s can be kept up to date only as a plain call, without an order", c.name)
	}
	if c.args = inside.SplitList(); ts.Match(end, "FILTER", "(") {
		c.filter, end = ts[end+2:ts.Skip(end+1)-1], ts.Skip(end+1)
		if c.filter.At(0).Is("WHERE") {
			c.filter = c.filter[1:]
		}
	}
	return c, end, nil
}

// with returns the SQL of another call under the same filter.
func (c call) with(template string, args ...syntax.Tokens) syntax.Tokens {
	if c.filter == nil {
		return syntax.Compose(template, args...)
	}
	return syntax.Compose("? FILTER (WHERE ?)", syntax.Compose(template, args...), c.filter)
}

// split adds the columns of state that an aggregate needs, and returns the
// expression that makes its value of them. It returns nil if the aggregate
// cannot be put together from partial results.
func (a *aggregation) split(c call) syntax.Tokens {
	if len(c.args) == 0 && (c.name == "count" || c.name == "count_star") {
		c.name, c.args = "count", []syntax.Tokens{syntax.Compose("*")}
	}
	if len(c.args) == 2 && !c.distinct {
		return a.splitArgExtreme(c)
	}
	if len(c.args) != 1 {
		return nil
	}
	keep := func(function, merge string) syntax.Tokens {
		name := a.add(c.with(function+"(?)", c.args[0]), merge+"(?)")
		a.column(name).call = &call{name: function, args: c.args, filter: c.filter}
		return name
	}
	if c.distinct && (c.name == "count" || c.name == "sum" || c.name == "avg" || c.name == "mean") {
		set := a.add(c.with("list(DISTINCT ?)", c.args[0]), "list_distinct(flatten(list(?)))")
		if c.name == "count" {
			return syntax.Compose("coalesce(len(?), 0)", set)
		}
		return syntax.Compose("list_aggregate(?, '"+c.name+"')", set)
	}
	switch c.name {
	case "min", "max", "bool_and", "bool_or", "bit_and", "bit_or":
		return keep(c.name, c.name)
	}
	switch {
	case c.distinct:
	case c.name == "count", c.name == "count_if", c.name == "countif", c.name == "sum":
		return keep(c.name, "sum")
	case c.name == "bit_xor":
		return keep(c.name, c.name)
	case c.name == "avg", c.name == "mean":
		return syntax.Compose("(CAST(? AS DOUBLE) / ?)", keep("sum", "sum"), keep("count", "sum"))
	}
	return nil
}

// splitArgExtreme keeps the value with the measure at which it was found.
func (a *aggregation) splitArgExtreme(c call) syntax.Tokens {
	extreme := map[string]string{"arg_min": "min", "argmin": "min", "min_by": "min", "arg_max": "max", "argmax": "max", "max_by": "max"}[c.name]
	if extreme == "" {
		return nil
	}
	measure := a.add(c.with(extreme+"(CASE WHEN (?) IS NOT NULL THEN ? END)", c.args...), extreme+"(?)")
	return a.add(c.with("arg_"+extreme+"(?, ?)", c.args...), "arg_"+extreme+"(?, "+measure.String()+")")
}
