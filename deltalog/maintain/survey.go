package maintain

import (
	"context"
	"errors"
	"iter"
	"math"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/deltactl/deltactl/actions"
	"github.com/deltactl/deltactl/internal/commit"
	"github.com/deltactl/deltactl/internal/journal"
	"github.com/deltactl/deltactl/internal/logfile"
	"github.com/deltactl/deltactl/internal/tabledef"
	"github.com/deltactl/deltactl/internal/timeline"
	"github.com/deltactl/deltactl/internal/walk"
	"github.com/deltactl/deltactl/logstore"
)

// uncommittedAge is how old a file that no commit names must be to be deleted,
// however short the retention: until then it may belong to a write in progress.
const uncommittedAge = 24 * time.Hour

// survey sorts the files at a location into those that may go and the rest.
type survey struct {
	*sweep
	// cutoff, in Unix milliseconds, is when a file must have left the table.
	// floor is when one that was never in it must have been written.
	cutoff, floor int64
	// layout decides which folders are hidden. It may be nil.
	layout *tabledef.Def

	// recent holds the files of retained versions, named those that the log is
	// known to have named, and spared those that outlived a dropped table.
	recent, named, spared journal.KeySet
	// recentKeys spells out recent, for findStrays.
	recentKeys fileList
	// pending holds what unfinished vacuums condemned, and revived what has been
	// added to the table since.
	pending, revived journal.KeySet
	sparedLists      []string
	// kept lists the files that only a record keeps, for a drop.
	kept fileList
}

func newSurvey(g *guard, retain time.Duration) *survey {
	s := &survey{sweep: &sweep{guard: g}, cutoff: g.now.Add(-retain).UnixMilli(), floor: g.now.Add(-max(retain, uncommittedAge)).UnixMilli()}
	if retain == 0 {
		s.cutoff = math.MaxInt64 // whatever the store's clock says
	}
	if g.state != nil {
		s.layout = g.state.Def
	} else {
		s.floor = math.MinInt64 // without a table, an unknown file is somebody else's
	}
	return s
}

// run fills in the sweep. The journal has been read, and after it the log.
func (s *survey) run(ctx context.Context) error {
	if s.state != nil {
		for _, step := range []func(context.Context) error{s.readState, s.readHistory} {
			if err := step(ctx); err != nil {
				return err
			}
		}
	}
	for _, step := range []func(context.Context) error{s.holdRecords, s.readUnfinished, s.readSpared, s.listFiles, s.listOwnFiles} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	if s.store.IsLocal() {
		s.late = &journal.KeySet{}
	}
	return nil
}

// retain notes a file of a retained version.
func (s *survey) retain(in *logstore.Store, key string) {
	if in != s.store {
		s.strays.Add(journal.BaseName(key))
		return
	}
	s.recent.Add(key)
	s.recentKeys.add(key, 0)
}

func (s *survey) readState(ctx context.Context) error {
	s.Progress("reading the log", 0, 0)
	if err := s.hold(journal.Needs(ctx, s.state)); err != nil {
		return err
	}
	recent, named := s.retain, s.into(&s.named)
	for remove, err := range s.state.Tombstones(ctx) {
		if err != nil {
			return err
		}
		visit := named
		if remove.DeletionTimestamp > s.cutoff {
			visit = recent
		}
		if err := eachFile(ctx, s.store, remove, visit); err != nil {
			return err
		}
	}
	return nil
}

// readHistory reads the commits back to the floor, because a checkpoint keeps no
// change files, and may have forgotten tombstones that the retention covers.
// A version is retained if it was the latest at any time after the cutoff.
func (s *survey) readHistory(ctx context.Context) error {
	clock, err := timeline.ClockOf(s.state.Def)
	if err != nil {
		return err
	}
	stamps, err := timeline.Listed(ctx, s.store, clock, 0, s.state.Version, 0)
	if err != nil {
		return err
	}
	slices.Reverse(stamps)
	recent, named := s.retain, s.into(&s.named)
	at, written, replaced := -1, int64(math.MaxInt64), int64(0)
	for entry, err := range commitActions(ctx, s.store, len(stamps), func(i int) int64 { return stamps[i].Version }) {
		if errors.Is(err, logstore.ErrNotExist) {
			break // cleaned up meanwhile, and the earlier ones too
		} else if err != nil {
			return err
		}
		for at < 0 || stamps[at].Version != entry.version {
			if at++; written <= s.floor {
				return nil
			}
			if replaced, written = written, stamps[at].Millis; clock.InCommit(stamps[at].Version) {
				written = math.MaxInt64 // until its commitInfo says
			}
			s.Progress("reading commits", int64(at), 0)
		}
		visit := named
		switch a := entry.action.(type) {
		case *actions.CommitInfo:
			if a.InCommitTimestamp != nil && clock.InCommit(entry.version) {
				written = *a.InCommitTimestamp
			}
		case *actions.Remove:
			if max(written, a.DeletionTimestamp) > s.cutoff {
				visit = recent
			}
		case *actions.CDC:
			if at == 0 || replaced > s.cutoff {
				visit = recent
			}
		}
		if err := eachFile(ctx, s.store, entry.action, visit); err != nil {
			return err
		}
	}
	return nil
}

// readUnfinished takes over the lists of vacuums that have not finished. Such a
// vacuum may be alive, and about to delete any of them. So they all go, whatever
// this one's retention, unless another engine has put them back in the table.
func (s *survey) readUnfinished(ctx context.Context) error {
	since := int64(math.MaxInt64)
	for id, vacuum := range s.journal.Vacuums {
		for file, err := range vacuum.Condemned.Read(ctx, s.store) {
			if errors.Is(err, logstore.ErrNotExist) {
				break // it has just finished, or can delete no more without its list
			} else if err != nil {
				return err
			}
			s.pending.Add(file.Key)
		}
		s.unfinished = append(s.unfinished, id)
		if s.state != nil && s.state.Def.Metadata.ID == vacuum.TableID {
			since = min(since, vacuum.Version+1)
		}
	}
	if since == math.MaxInt64 {
		return nil
	}
	err := s.readCommits(ctx, since, s.state.Version, &s.revived, func(a actions.Action) bool { _, is := a.(*actions.Add); return is })
	if errors.Is(err, logstore.ErrNotExist) {
		return nil
	}
	return err
}

func (s *survey) readSpared(ctx context.Context) (err error) {
	if len(s.journal.DroppedTables) > 0 {
		s.sparedLists, err = journal.ReadSpared(ctx, s.store, func(file journal.File) { s.spared.Add(file.Key) })
	}
	return err
}

func (s *survey) listFiles(ctx context.Context) error {
	var (
		known     fileList
		seen      journal.KeySet // the held and recent files that exist
		nested    = map[string]bool{}
		listed    int64
		seenHeld  int
		anySpared bool
	)
	err := walk.Table(ctx, s.store, func(o logstore.Object) {
		if listed++; listed%1024 == 0 {
			s.Progress("listing files", listed, 0)
		}
		if root, _, found := strings.Cut(o.Key, "/"+logfile.Dir); found {
			nested[root] = true
			return
		}
		age, held, recent, spared := o.ModTime.UnixMilli(), s.held.Has(o.Key), s.recent.Has(o.Key), s.spared.Has(o.Key)
		if held {
			seenHeld++
		}
		if held || recent {
			seen.Add(o.Key)
		}
		switch {
		case held:
			s.keep(o.Key, o.Size)
		case s.pending.Has(o.Key) && !s.revived.Has(o.Key):
			known.add(o.Key, o.Size)
			return
		case recent || age > s.cutoff || !utf8.ValidString(o.Key):
		case spared:
			s.orphans.add(o.Key, o.Size)
			return
		case s.named.Has(o.Key) && !s.hidden(o.Key):
			known.add(o.Key, o.Size)
			return
		case s.hidden(o.Key):
			s.companions = s.companions || s.store.IsLocal() && strings.HasSuffix(o.Key, ".crc")
		case age <= s.floor:
			s.orphans.add(o.Key, o.Size)
		case s.state != nil:
			s.young++
		}
		anySpared = anySpared || spared
	})
	if err == nil && s.orphans.files > 0 {
		err = s.findStrays(ctx, &seen, seenHeld+s.heldOwn < s.held.Len())
	}
	if err != nil {
		return err
	}
	for key, size := range known.all() {
		if !inside(nested, key) {
			s.files.add(key, size)
		}
	}
	for key, size := range s.orphans.all() {
		switch {
		case inside(nested, key):
		case s.strays.Has(journal.BaseName(key)):
			s.keep(key, size)
			anySpared = anySpared || s.spared.Has(key)
		default:
			s.files.add(key, size)
		}
	}
	if !anySpared {
		s.own = append(s.own, s.sparedLists...)
	}
	return nil
}

// keep notes a file that a drop leaves, so that a later vacuum knows it as the table's.
func (s *survey) keep(key string, size int64) {
	if s.checkSeal != nil {
		s.kept.add(key, size)
	}
}

// findStrays notes the needed files that the listing did not show. The log and
// the manifests are read again only if some of the held ones are among them.
func (s *survey) findStrays(ctx context.Context, seen *journal.KeySet, someHeld bool) error {
	note := func(files iter.Seq2[journal.File, error]) error {
		for file, err := range files {
			if err != nil {
				return err
			}
			if !seen.Has(file.Key) {
				s.strays.Add(journal.BaseName(file.Key))
			}
		}
		return nil
	}
	if err := note(s.recentKeys.asFiles()); err != nil || !someHeld {
		return err
	}
	for _, r := range recordsOf(&s.journal.State, s.now) {
		if _, err := s.journal.JustEnded(ctx, r, note(journal.Under(s.store, r.Needs(ctx, s.store)))); err != nil {
			return err
		}
	}
	if s.state == nil {
		return nil
	}
	return note(journal.Under(s.store, journal.Needs(ctx, s.state)))
}

func inside(folders map[string]bool, key string) bool {
	for i := range len(key) {
		if key[i] == '/' && folders[key[:i]] {
			return true
		}
	}
	return false
}

// hidden follows Spark: a name that starts with "_" or "." hides what is in it,
// unless it is one of the table's own folders.
func (s *survey) hidden(key string) bool {
	for name := range strings.SplitSeq(key, "/") {
		switch {
		case name == "metadata" && s.hasIceberg():
			return true
		case !strings.HasPrefix(name, "_") && !strings.HasPrefix(name, "."):
		case name == "_change_data", name == "_delta_index":
		case !s.isPartitionFolder(name):
			return true
		}
	}
	return false
}

func (s *survey) hasIceberg() bool {
	if s.layout == nil {
		return false
	}
	formats, _ := s.layout.Property("delta.universalFormat.enabledFormats")
	return strings.Contains(strings.ToLower(formats), "iceberg") ||
		commit.Enabled(s.layout, tabledef.FeatureIcebergCompatV1) || commit.Enabled(s.layout, tabledef.FeatureIcebergCompatV2)
}

func (s *survey) isPartitionFolder(name string) bool {
	column, _, found := strings.Cut(name, "=")
	if s.layout == nil {
		return found
	}
	return found && slices.ContainsFunc(s.layout.Partition, func(f actions.Field) bool {
		return column == f.Name || column == s.layout.PhysicalName(f)
	})
}

// listOwnFiles finds the manifests and lists that nothing in the journal owns.
// A young one may be about to be claimed.
func (s *survey) listOwnFiles(ctx context.Context) error {
	floor := s.now.Add(-uncommittedAge)
	for _, dir := range []string{journal.ManifestDir, journal.CondemnedDir} {
		for o, err := range s.store.List(ctx, &logstore.ListOptions{Prefix: dir}) {
			if err != nil {
				return err
			}
			if !s.held.Has(o.Key) && utf8.ValidString(o.Key) && (o.ModTime.Before(floor) || s.pending.Has(o.Key)) {
				s.own = append(s.own, o.Key)
			}
		}
	}
	return nil
}

// companion names the checksum file that Hadoop keeps beside a local file.
func companion(key string) string {
	dir, name := path.Split(key)
	return dir + "." + name + ".crc"
}
