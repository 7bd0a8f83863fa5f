// Package integration tests the deltactl command from outside: against Spark and
// delta-rs, on each cloud's server, and from many processes at once.
//
// It holds only tests. Their tools come from scripts/install-test-tools, and
// "go test ./integration -args -h" lists the flags that make them run longer.
package integration
