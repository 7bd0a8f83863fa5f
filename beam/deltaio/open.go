package deltaio

import (
	"context"
	"fmt"

	"github.com/deltactl/deltactl/deltalog"
)

var open = func(ctx context.Context, uri string) (*deltalog.Table, error) {
	return deltalog.Open(ctx, uri, nil)
}

// RegisterOpener replaces [deltalog.Open] as the way that this package opens
// tables, for settings or secrets that are not in the workers' environment. Call
// it from an init function, so that it holds in every process of the pipeline.
// This package closes the tables that opener returns.
func RegisterOpener(opener func(ctx context.Context, uri string) (*deltalog.Table, error)) {
	open = opener
}

// handle is a DoFn's table, which stays open from one bundle to the next.
type handle struct{ table *deltalog.Table }

func (h *handle) get(ctx context.Context, url string) (*deltalog.Table, error) {
	if h.table == nil {
		// The table outlives the bundle, whose end cancels ctx.
		table, err := open(context.WithoutCancel(ctx), url)
		if err != nil {
			return nil, err
		}
		h.table = table
	}
	return h.table, nil
}

func (h *handle) close() error {
	table := h.table
	if h.table = nil; table == nil {
		return nil
	}
	return table.Close()
}

// forRunner puts an error's hint in its text, which is all that a runner reports.
func forRunner(url string, err error) error {
	if err == nil {
		return nil
	}
	if hint := deltalog.Hint(err); hint != "" {
		return fmt.Errorf("%s: %w (hint: %s)", url, err, hint)
	}
	return fmt.Errorf("%s: %w", url, err)
}
