// Command deltactl reads, writes and time-travels through Delta Lake tables.
package main

import (
	"os"
	_ "time/tzdata" // --timezone works on machines without a zone database

	"github.com/deltactl/deltactl/internal/cli"
)

func main() {
	tuneMemory(os.Getenv, os.DirFS("/"))
	os.Exit(cli.Main())
}
