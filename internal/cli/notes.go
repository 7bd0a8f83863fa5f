package cli

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/deltactl/deltactl/internal/render"
)

// noteHandler prints the library's log as plain lines on stderr: warnings
// always, information unless --quiet, and the rest with --verbose.
type noteHandler struct {
	app   *app
	attrs []slog.Attr
}

func (h *noteHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn || h.app.verbose || level >= slog.LevelInfo && !h.app.quiet
}

func (h *noteHandler) Handle(_ context.Context, record slog.Record) error {
	line := record.Message
	if record.Level >= slog.LevelWarn {
		line = "warning: " + line
	}
	record = record.Clone()
	record.AddAttrs(h.attrs...)
	separator := ": "
	record.Attrs(func(attr slog.Attr) bool {
		line += separator + attr.String()
		separator = ", "
		return true
	})
	_, err := fmt.Fprintln(h.app.stderr, render.Escape(line))
	return err
}

func (h *noteHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return &noteHandler{app: h.app, attrs: slices.Concat(h.attrs, attrs)}
}

func (h *noteHandler) WithGroup(string) slog.Handler { return h }
