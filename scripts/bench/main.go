// Command bench measures how deltactl grows with its input and with cores, and
// races delta-rs at commits, checkpoints and vacuums. From the repository's root:
//
//	go run ./scripts/bench -deltactl ./deltactl -python VENV/bin/python -update docs/performance.md
//
// Arguments choose among the sections growth, cores, commits and upkeep. Each
// prints a Markdown table. It needs Linux, GNU time and taskset, and for the
// last two a Python with deltalake and pyarrow. S3 is a server of its own on
// loopback.
package main

import (
	_ "embed"
	"flag"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
)

//go:embed peer.py
var peerScript string

// bench is the settings and the server that the sections share.
type bench struct {
	deltactl, python string
	data, scratch    string
	only             string
	runs             int
	bucket           *bucket
	env              []string
}

var sections = map[string]func(*bench, *table){
	"growth": (*bench).growth, "cores": (*bench).cores, "commits": (*bench).commits, "upkeep": (*bench).upkeep,
}

func main() {
	log.SetFlags(0)
	if len(os.Args) == 4 && os.Args[1] == appendMode {
		appendRows(os.Args[2], must(strconv.Atoi(os.Args[3])))
		return
	}
	b := &bench{}
	flag.StringVar(&b.deltactl, "deltactl", "deltactl", "the `binary` to measure")
	flag.StringVar(&b.python, "python", "python3", "a `Python` that has deltalake and pyarrow")
	flag.StringVar(&b.data, "data", filepath.Join(os.TempDir(), "deltactl-bench"), "the `folder` that keeps the tables, about 2 GB")
	flag.StringVar(&b.only, "only", "", "measure only the rows whose name contains `text`")
	flag.IntVar(&b.runs, "runs", 3, "runs of which the median is taken")
	update := flag.String("update", "", "a Markdown `file` in which to replace the table under each <!-- SECTION --> line")
	flag.Parse()
	names := flag.Args()
	if len(names) == 0 {
		names = []string{"growth", "cores", "commits", "upkeep"}
	}
	if b.runs < 1 || b.only != "" && *update != "" || slices.ContainsFunc(names, func(name string) bool { return sections[name] == nil }) {
		log.Fatal("usage: bench [flags] [growth] [cores] [commits] [upkeep]; -runs is 1 or more, and -only excludes -update")
	}
	b.data = must(filepath.Abs(b.data))
	debug.SetGCPercent(400) // the server shares the cores with what is measured
	defer b.start()()
	for _, name := range names {
		fmt.Printf("\n<!-- %s -->\n", name)
		var t table
		sections[name](b, &t)
		if *update != "" {
			check(t.replace(*update, name))
		}
	}
	check(os.RemoveAll(b.scratch))
}

// start makes the folder of tables and starts the server, which stop ends.
func (b *bench) start() (stop func()) {
	b.scratch = filepath.Join(b.data, "scratch")
	check(os.MkdirAll(b.data, 0o755))

	b.bucket = &bucket{uploads: map[string]map[int][]byte{}}
	server := httptest.NewServer(b.bucket)
	// Nothing of the user's credentials or settings reaches either side.
	b.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + b.data, "AWS_ENDPOINT_URL=" + server.URL, "AWS_ALLOW_HTTP=true", "AWS_REGION=us-east-1",
		"AWS_ACCESS_KEY_ID=bench", "AWS_SECRET_ACCESS_KEY=bench", "AWS_EC2_METADATA_DISABLED=true",
	}
	return server.Close
}

func (b *bench) wanted(name string) bool { return strings.Contains(name, b.only) }

// peer returns the command that has delta-rs do a task of peer.py.
func (b *bench) peer(args ...string) []string {
	return append([]string{b.python, "-c", peerScript}, args...)
}

// table is a Markdown table, printed as it grows.
type table struct{ text string }

func (t *table) header(names ...string) {
	t.row(names...)
	t.row(slices.Repeat([]string{"---"}, len(names))...)
}

func (t *table) row(cells ...string) {
	line := "| " + strings.Join(cells, " | ") + " |\n"
	t.text += line
	fmt.Print(line)
}

// replace puts the table in the place of the one under a section's marker.
func (t *table) replace(file, section string) error {
	marker := "<!-- " + section + " -->\n"
	before, after, ok := strings.Cut(string(must(os.ReadFile(file))), marker)
	if !ok {
		return fmt.Errorf("%s has no line %s", file, marker)
	}
	for strings.HasPrefix(after, "|") {
		_, after, _ = strings.Cut(after, "\n")
	}
	return os.WriteFile(file, []byte(before+marker+t.text+after), 0o644)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
