package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/deltactl/deltactl/deltalog"
)

// atFlags are three flags, at most one of which selects a state of a table.
type atFlags struct {
	cmd        *cobra.Command
	names      [3]string
	version    int64
	time, name string
}

// addAtFlags adds --version, --as-of and --snapshot.
func addAtFlags(cmd *cobra.Command) *atFlags {
	return addNamedAtFlags(cmd, "use", "version", "as-of", "snapshot")
}

// addNamedAtFlags adds the three flags under other names. verb starts their help.
func addNamedAtFlags(cmd *cobra.Command, verb, version, time, snapshot string) *atFlags {
	f := &atFlags{cmd: cmd, names: [3]string{version, time, snapshot}}
	cmd.Flags().Int64Var(&f.version, version, 0, verb+" version `N`")
	cmd.Flags().StringVar(&f.time, time, "", verb+" the version that was the latest at `TIME`")
	cmd.Flags().StringVar(&f.name, snapshot, "", verb+" the named snapshot `NAME`")
	return f
}

// given returns the names of the flags that were given.
func (f *atFlags) given() (names []string) {
	for _, name := range f.names {
		if f.cmd.Flags().Changed(name) {
			names = append(names, name)
		}
	}
	return names
}

// resolve returns what the flags select. With none given, that is the latest version.
func (f *atFlags) resolve(a *app) (deltalog.At, error) {
	given := f.given()
	switch {
	case len(given) == 0:
		return deltalog.Latest(), nil
	case len(given) > 1:
		return deltalog.At{}, usagef("--%s and --%s each select a version; give one of them", given[0], given[1])
	case given[0] == f.names[0]:
		return deltalog.Version(f.version), nil
	case given[0] == f.names[1]:
		t, err := a.parseTime(f.time)
		return deltalog.AsOf(t), err
	}
	return deltalog.Named(f.name), nil
}

// snapshot opens the table at uri as the flags select it. Given a time, it
// tells people which version that is.
func (f *atFlags) snapshot(ctx context.Context, a *app, uri string) (*deltalog.Snapshot, error) {
	at, err := f.resolve(a)
	if err != nil {
		return nil, err
	}
	table, err := a.openTable(ctx, uri)
	if err != nil {
		return nil, err
	}
	snap, err := table.Snapshot(ctx, at, nil)
	if err != nil || !f.cmd.Flags().Changed(f.names[1]) || !a.forPeople() {
		return snap, err
	}
	committed, err := snap.Timestamp(ctx)
	if err != nil {
		return nil, err
	}
	a.notef("version %d, committed %s", snap.Version(), a.formatTime(committed))
	return snap, nil
}
