package integration

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// page is a Markdown file, named from the repository's root.
type page struct{ name, text string }

// checkedElsewhere are the pages whose examples have tests of their own, come
// from the help, or need another module or the benchmarks' tables.
var checkedElsewhere = []string{"docs/sql.md", "docs/streaming-sql.md", "docs/commands.md", "docs/scale.md", "docs/performance.md"}

func manualPages(t *testing.T) (pages []page) {
	docs, err := filepath.Glob("../docs/*.md")
	succeed(t, err)
	for _, path := range append(docs, "../README.md", "../CONTRIBUTING.md") {
		text, err := os.ReadFile(path)
		succeed(t, err)
		pages = append(pages, page{strings.TrimPrefix(filepath.ToSlash(path), "../"), string(text)})
	}
	return pages
}

var fence = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)\n```$")

// blocks returns the page's code in one language.
func (p page) blocks(language string) (blocks []string) {
	for _, match := range fence.FindAllStringSubmatch(p.text, -1) {
		if match[1] == language {
			blocks = append(blocks, match[2])
		}
	}
	return blocks
}

func TestManualLinksLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading, punctuation := regexp.MustCompile(`(?m)^#+ (.*)$`), regexp.MustCompile(`[^\w -]`)
	anchors := map[string]bool{}
	pages := manualPages(t)
	for _, p := range pages {
		for _, match := range heading.FindAllStringSubmatch(fence.ReplaceAllString(p.text, ""), -1) {
			anchors[p.name+"#"+strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")] = true
		}
	}
	linked := map[string]bool{"README.md": true}
	for _, p := range pages {
		for _, match := range link.FindAllStringSubmatch(fence.ReplaceAllString(p.text, ""), -1) {
			target := p.name
			if match[1] != "" {
				target = filepath.ToSlash(filepath.Join(filepath.Dir(p.name), match[1]))
				linked[target] = true
			}
			if _, err := os.Stat("../" + target); err != nil || match[2] != "" && !anchors[target+"#"+match[2]] {
				t.Errorf("%s: the link %s is broken", p.name, match[0][1:])
			}
		}
	}
	for _, p := range pages {
		if !linked[p.name] {
			t.Errorf("no page links to %s", p.name)
		}
	}
}

// snippetScope declares what the manual's Go takes for granted.
const snippetScope = `package manual

import (
	"context"
	"time"

	"github.com/deltactl/deltactl/deltalog"
	"github.com/deltactl/deltactl/deltalog/stream"
	"github.com/deltactl/deltactl/historymanager"
)

type Order struct{}

var (
	ctx           context.Context
	table, target *deltalog.Table
	noon, day     time.Time
	orders        []Order
)
`

func TestManualGoCompiles(t *testing.T) {
	files := token.NewFileSet()
	config := types.Config{Importer: importer.ForCompiler(files, "gc", func(path string) (io.ReadCloser, error) {
		export, err := exec.CommandContext(t.Context(), "go", "list", "-export", "-f={{.Export}}", path).Output()
		if err != nil {
			return nil, err
		}
		return os.Open(strings.TrimSpace(string(export)))
	})}
	checked := 0
	for _, p := range manualPages(t) {
		if slices.Contains(checkedElsewhere, p.name) {
			continue
		}
		config.Error = func(err error) {
			if !strings.Contains(err.Error(), "and not used") {
				t.Errorf("%s: %v", p.name, err)
			}
		}
		for _, block := range p.blocks("go") {
			source := fmt.Sprintf("%s\nfunc _() error {\n//line snippet:1\n%s\nreturn nil\n}", snippetScope, block)
			if strings.HasPrefix(block, "import ") {
				source = "package manual\n" + block
			}
			file, err := parser.ParseFile(files, "scope", source, 0)
			if err != nil {
				t.Fatalf("%s: %v", p.name, err)
			}
			_, _ = config.Check("manual", files, []*ast.File{file}, nil) // config.Error has reported them
			checked++
		}
	}
	if checked == 0 {
		t.Error("found no Go in the manual")
	}
}
