package sql

import (
	"context"
	"strings"

	"github.com/deltactl/deltactl/internal/errs"
	"github.com/deltactl/deltactl/internal/sql/syntax"
)

// plainFile recognises 'path', csv.`path` and read_csv('path'), and their
// like for the other formats. The format is "" where the file must tell.
func plainFile(m mention, tokens syntax.Tokens) (path, format string, ok bool) {
	format = strings.ToLower(m.Name[0])
	switch {
	case tokens[0].Kind == syntax.String:
		return tokens[0].Value(), "", true
	case m.IsFunction && len(tokens) == 4 && tokens[2].Kind == syntax.String && strings.HasPrefix(format, "read_"):
		path, format = tokens[2].Value(), strings.TrimSuffix(strings.TrimPrefix(format, "read_"), "_auto")
	case !m.IsFunction && len(m.Name) == 2:
		path = m.Name[1]
	default:
		return "", "", false
	}
	return path, format, format == "csv" || format == "json" || format == "parquet"
}

func (x *execution) fileSource(context.Context, string, string) (syntax.Tokens, error) {
	return nil, errs.New(errs.ErrInvalidArgument, "plain files cannot be read")
}
