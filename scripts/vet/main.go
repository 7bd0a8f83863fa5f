// Vet runs the analyzers of go vet on packages that it type-checks from source.
// The go command first compiles every dependency, which takes minutes for each
// system that nothing was built for. Build it for this system, then name another:
//
//	go build -o /tmp/vet ./scripts/vet
//	GOOS=windows CGO_ENABLED=0 /tmp/vet ./...
package main

import (
	"golang.org/x/tools/go/analysis/multichecker"
	"golang.org/x/tools/go/analysis/suite/vet"
)

func main() {
	multichecker.Main(vet.Suite...)
}
