package ingest

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/deltactl/deltactl/actions"
	"github.com/deltactl/deltactl/internal/columnar"
	"github.com/deltactl/deltactl/internal/errs"
)

const extraColumnHint = "add it to the table with --merge-schema, or leave it out with --ignore-extra-columns"

// Target says what the input's columns are to become.
type Target struct {
	// Schema has the columns that exist already. If it is nil, all are new.
	Schema *actions.StructType
	// Extend adds the columns and nested fields that Schema lacks, and
	// IgnoreExtra leaves them out. With neither, they are an error.
	Extend, IgnoreExtra bool
	// Types overrides the types that would be inferred for new columns.
	Types *actions.StructType
}

// Plan is how the input will be read.
type Plan struct {
	// Schema is the target's, with any new columns.
	Schema *actions.StructType
	// Notes tell of the choices that the user may want to check.
	Notes []string

	files []*file
	opts  *Options
}

// Run plans the reading of the input, and passes the plan to use. If use fails
// because a late value contradicts the plan, Run surveys the whole input and
// calls it once more, so use must undo its work when it fails.
func (in *Input) Run(ctx context.Context, target Target, use func(*Plan) error) (err error) {
	for _, thorough := range []bool{false, true} {
		var plan *Plan
		if plan, err = in.plan(ctx, target, thorough); err == nil {
			err = use(plan)
		}
		if !isSurprise(err) {
			break
		}
	}
	return err
}

// Survey reads the whole input for a plan that no value contradicts. It is for
// callers who cannot start again.
func (in *Input) Survey(ctx context.Context) (*Plan, error) { return in.plan(ctx, Target{}, true) }

func (in *Input) plan(ctx context.Context, t Target, thorough bool) (*Plan, error) {
	plan := &Plan{opts: &in.opts}
	if err := in.surveyAll(ctx, plan, t.Schema, thorough); err != nil {
		return nil, err
	}
	all, found, declared, err := plan.findColumns(t)
	if err != nil {
		return nil, err
	}
	switch plan.Schema = t.Schema; {
	case t.Schema == nil && len(found.Fields) == 0:
		return nil, problemf("there are no columns to make a table of").withHint("name them with --schema").surprising().at(plan.files[0].name)
	case t.Schema == nil:
		plan.Schema = found
	case t.Extend:
		plan.Schema = extend(t.Schema, found).(*actions.StructType)
	}
	for _, f := range plan.files {
		if err := plan.bindFile(f, all, declared, &t); err != nil {
			return nil, err
		}
	}
	plan.explainTypes(all, declared)
	return plan, nil
}

func (in *Input) surveyAll(ctx context.Context, plan *Plan, known *actions.StructType, thorough bool) error {
	files, failures := make([]*file, len(in.sources)), make([]error, len(in.sources))
	var group errgroup.Group
	if group.SetLimit(16); thorough {
		group.SetLimit(2) // each survey is parallel itself
	}
	for i, src := range in.sources {
		group.Go(func() error {
			if failures[i] = ctx.Err(); failures[i] == nil {
				files[i], failures[i] = in.survey(ctx, src, known, thorough)
			}
			return nil
		})
	}
	_ = group.Wait() // the first file's failure is reported, not the quickest
	seen := map[string]int{}
	for i, f := range files {
		name := filepath.Clean(in.sources[i].name)
		if seen[name]++; seen[name] == 2 {
			plan.notef("%s is named more than once, and is loaded each time", in.sources[i].name)
		}
		switch {
		case failures[i] != nil:
			return failures[i]
		case f.format == "":
			plan.notef("%s is empty", f.name)
		default:
			plan.files, plan.Notes = append(plan.files, f), append(plan.Notes, f.notes...)
		}
	}
	if len(plan.files) == 0 {
		return errs.New(errs.ErrInvalidData, "%s is empty", in.sources[0].name)
	}
	return nil
}

func (p *Plan) notef(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// columnNames returns the file's columns, in its order.
func (f *file) columnNames() (names []string) {
	for i := 0; f.stored != nil && i < f.stored.NumFields(); i++ {
		names = append(names, storedName(f.stored, i))
	}
	for _, p := range f.profile.fields {
		names = append(names, p.name)
	}
	return names
}

// findColumns returns the profile of all the text, the columns that the input
// has, and those whose types do not come from that profile.
func (p *Plan) findColumns(t Target) (all *profile, found, declared *actions.StructType, err error) {
	all, declared = &profile{}, &actions.StructType{}
	for _, f := range p.files {
		for _, name := range f.columnNames() {
			all.field(name)
		}
		all.merge(f.profile, f.settled)
		own := &actions.StructType{}
		for i := 0; f.stored != nil && i < f.stored.NumFields(); i++ {
			name := storedName(f.stored, i)
			typ, err := columnar.DeltaType(f.stored.Field(i).Type)
			switch {
			case findField(own, name) >= 0:
				return nil, nil, nil, problemf("two columns are named %s (case is ignored)", name).at(f.name)
			case err == nil:
				own.Fields = append(own.Fields, actions.Field{Name: name, Type: typ})
			case !t.IgnoreExtra:
				return nil, nil, nil, fmt.Errorf("%s, column %s: %w", f.name, name, err)
			}
		}
		declared = widest(declared, own).(*actions.StructType)
	}
	declared = storable(declared).(*actions.StructType)
	if t.Types != nil {
		for _, f := range t.Types.Fields {
			if all.byName[foldName(f.Name)] == nil {
				return nil, nil, nil, problemf("--types names %s, but there is no such column", f.Name).surprising().at(p.files[0].name)
			}
		}
		declared = combine(t.Types, declared, func(a, _ actions.DataType) actions.DataType { return a }).(*actions.StructType)
	}
	found = all.inferFields(p.opts)
	for i, f := range found.Fields {
		if j := findField(declared, f.Name); j >= 0 {
			found.Fields[i] = declared.Fields[j]
			found.Fields[i].Name = f.Name
		}
	}
	if t.Schema != nil {
		declared = extend(t.Schema, declared).(*actions.StructType)
	}
	return all, found, declared, nil
}

// bindFile matches a file's columns to the plan's by name.
func (p *Plan) bindFile(f *file, all *profile, declared *actions.StructType, t *Target) error {
	present := &actions.StructType{}
	for i, refusal := range f.refusals {
		if refusal != nil && findField(p.Schema, storedName(f.stored, i)) >= 0 {
			return errs.WithHint(fmt.Errorf("%s: %w", f.name, refusal), "convert the column first, or leave it out with --schema and --ignore-extra-columns")
		}
	}
	var extra, missing []string
	for _, name := range f.columnNames() {
		if i := findField(p.Schema, name); name == "" && i >= 0 {
			return problemf("a key is empty, and a column needs a name").withHint("leave it out with --schema and --ignore-extra-columns").at(f.name)
		} else if i < 0 {
			extra = append(extra, name)
		} else {
			present.Fields = append(present.Fields, p.Schema.Fields[i])
		}
	}
	switch {
	case len(extra) > 0 && len(present.Fields) == 0:
		return problemf("none of its columns (%s) is in the table, which has %s", list(extra), list(p.Schema.Names())).
			withHint("check the header; --no-header, --header-row and --delimiter say how to find it").at(f.name)
	case len(extra) > 0 && !t.IgnoreExtra:
		return problemf("the table has no column %s; it has %s", list(extra), list(p.Schema.Names())).withHint(extraColumnHint).at(f.name)
	}
	f.root = f.bind("", "", present, declared, f.profile, all, t)
	f.root.leftOut = map[string]bool{}
	for _, field := range p.Schema.Fields {
		if f.root.child(field.Name) == nil {
			f.root.leftOut[foldName(field.Name)], missing = true, append(missing, field.Name)
		}
	}
	if len(missing) > 0 && len(present.Fields) > 0 {
		p.notef("%s has no column %s", f.name, list(missing))
	}
	for _, folder := range strings.Split(filepath.ToSlash(filepath.Dir(f.name)), "/") {
		if name, _, ok := strings.Cut(folder, "="); ok && f.root.child(name) == nil {
			p.notef("%s: the value in the folder name %s is not loaded", f.name, folder)
		}
	}
	for _, c := range f.root.children {
		column := f.profile.lookup(c.name)
		switch {
		case !c.inferred:
		case c.kind == toFloat && c.mark == markComma && f.opts.Decimal == "" && f.csv.delimiter == ',':
			p.notef("%s: read the commas in column %s as decimal marks; --types can keep it as text", f.name, c.name)
		case c.kind == toArray && c.children[0].kind == toStruct && f.profile.values == 1 && column.element != nil:
			p.notef("%s is one object, so it is one row; for a row per item of %s, pipe it through jq -c '.%s[]'", f.name, c.name, c.name)
		}
	}
	fields := columnar.ArrowSchema(present).Fields()
	for i := range fields {
		fields[i].Nullable = true
	}
	f.batchSchema = arrow.NewSchema(fields, nil)
	return nil
}

// explainTypes notes the new columns whose type may not be the one that was meant.
func (p *Plan) explainTypes(all *profile, declared *actions.StructType) {
	for _, column := range all.fields {
		if findField(declared, column.name) >= 0 || findField(p.Schema, column.name) < 0 {
			continue
		}
		(&profile{fields: []*profile{column}}).walk("", func(path string, q *profile) {
			if doubt := q.doubt(p.opts); doubt != "" {
				p.notef("column %s %s", path, doubt)
			}
		})
	}
}

func (p *profile) doubt(opts *Options) string {
	k := p.by[0].kinds &^ kindNullWord
	switch typ := p.inferType(opts); {
	case typ == actions.Double && p.evidence&showsFraction == 0:
		return "is a double, as its whole numbers are written with a decimal mark; --types sets another type"
	case typ == actions.Long && p.evidence&showsNoSerial == 0 && namesDate(p.name):
		return "is a long; if it holds a spreadsheet's serial numbers, save them as dates"
	case typ != actions.String:
	case p.firstText != "" && p.values >= p.texts:
		return "is text because of " + p.firstText + "; --types sets a type, and --null names values to read as null"
	case p.firstText != "" && p.evidence&showsWords == 0:
		return "is text because its numbers are in quotes or have a unit, as in " + p.firstText
	case k&kindNanos != 0 && k&^kindsOfDate == 0:
		return "is text because a timestamp ends at microseconds; --round drops further digits"
	case k&kindShortYear != 0 && k&^kindsOfDate == 0:
		return "is text; if it holds dates with two-digit years, pass --date-order"
	case k&^(kindsOfNumber|kindText) == 0 && p.texts == 0 && k&kindText != 0:
		return "is text because the marks in its numbers are unclear; --decimal settles them"
	case p.nullWord != "":
		return fmt.Sprintf("is text, so it keeps %s as it is; --null '%[1]s' reads that as null", p.nullWord)
	}
	return ""
}

func namesDate(name string) bool {
	name = strings.ToLower(name)
	return name == "day" || strings.HasPrefix(name, "date") || strings.HasSuffix(name, "date")
}

// list joins names for a message.
func list(names []string) string {
	const most = 12
	if len(names) > most {
		names = append(slices.Clone(names[:most]), fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(names, ", ")
}
