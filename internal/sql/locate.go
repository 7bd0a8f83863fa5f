package sql

import (
	"errors"
	"fmt"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/deltactl/deltactl/internal/sql/syntax"
)

// excerptWidth is how many characters to show on each side of an error.
const excerptWidth = 60

// locate adds to a statement's error its number and line, and an excerpt with
// a mark under the place if the error has one.
func locate(err error, script string, number int, tokens syntax.Tokens) error {
	pos := max(tokens.At(0).Pos, 0)
	var at *syntax.Error
	if errors.As(err, &at) {
		pos = min(at.Pos, len(script))
	}
	start := strings.LastIndexByte(script[:pos], '\n') + 1
	line, _, _ := strings.Cut(script[start:], "\n")
	line = maskCredentials(strings.NewReplacer("\t", " ", "\r", " ").Replace(line))
	before, after := []rune(line[:pos-start]), []rune(line[pos-start:])

	place := fmt.Sprintf("statement %d, line %d", number, strings.Count(script[:pos], "\n")+1)
	if at != nil {
		place += fmt.Sprintf(", column %d", len(before)+1)
	} else {
		before = nil
	}
	if len(before) > excerptWidth {
		before = append([]rune("..."), before[len(before)-excerptWidth:]...)
	}
	if len(after) > excerptWidth {
		after = append(after[:excerptWidth], []rune("...")...)
	}
	excerpt := "  " + string(before) + strings.TrimRight(string(after), " ")
	if at != nil {
		excerpt += "\n  " + strings.Repeat(" ", runewidth.StringWidth(string(before))) + "^"
	}
	return fmt.Errorf("%s: %w\n%s", place, err, excerpt)
}

// maskCredentials overwrites the password and the query of each URL in text,
// and keeps its length.
func maskCredentials(text string) string {
	masked := []byte(text)
	mask := func(from, to int) { copy(masked[from:to], strings.Repeat("*", to-from)) }
	for start := 0; ; {
		i := strings.Index(text[start:], "://")
		if i < 0 {
			return string(masked)
		}
		start += i + len("://")
		url := text[start:]
		if end := strings.IndexAny(url, "`'\""); end >= 0 {
			url = url[:end]
		}
		if at := strings.LastIndexByte(url, '@'); at >= 0 && strings.Contains(url[:at], ":") {
			mask(start, start+at)
		}
		if query := strings.IndexByte(url, '?'); query >= 0 {
			mask(start+query+1, start+len(url))
		}
	}
}
