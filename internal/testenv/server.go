package testenv

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/deltactl/deltactl/logstore"
)

// Server is an empty folder on a storage server on loopback, with the settings
// that reach it. A test that opens it in its own process imports the cloud's
// package, such as logstore/s3store.
type Server struct {
	// URL is the folder, such as s3://lake/t7. Each call gives another.
	URL string
	// Endpoint is the server, such as http://127.0.0.1:9000.
	Endpoint string
	// Options are for logstore.Open, and this Server's own to change. Their
	// Config also serves as delta-rs's storage_options for S3.
	Options *logstore.Options
}

// bucket is the name of the bucket or container on every server.
const bucket = "lake"

var folders atomic.Int64

func newServer(scheme, address string, config map[string]string) *Server {
	return &Server{
		URL:      fmt.Sprintf("%s://%s/t%d", scheme, bucket, folders.Add(1)),
		Endpoint: "http://" + address,
		Options:  &logstore.Options{Config: config},
	}
}

// Env returns the settings as KEY=value, to append to a command's environment.
func (s *Server) Env() []string {
	var env []string
	for _, key := range slices.Sorted(maps.Keys(s.Options.Config)) {
		env = append(env, key+"="+s.Options.Config[key])
	}
	return env
}

// Setenv puts the settings in this process's environment until the test ends.
func (s *Server) Setenv(t testing.TB) {
	for key, value := range s.Options.Config {
		t.Setenv(key, value)
	}
}

// Open returns the store at URL, and closes it when the test ends.
func (s *Server) Open(t testing.TB) *logstore.Store {
	t.Helper()
	store, err := logstore.Open(t.Context(), s.URL, s.Options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return store
}

// setUp sends a request until the server, which may still be starting, takes it.
func setUp(method, url, body string, prepare func(*http.Request) error) error {
	return waitFor(func() error {
		req, err := http.NewRequest(method, url, strings.NewReader(body))
		if err != nil {
			return err
		}
		if err := prepare(req); err != nil {
			return err
		}
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			return err
		}
		defer func() { _ = resp.Body.Close() }()
		if reply, _ := io.ReadAll(resp.Body); resp.StatusCode >= 300 {
			return fmt.Errorf("%s %s: %s: %s", method, url, resp.Status, reply)
		}
		return nil
	})
}
