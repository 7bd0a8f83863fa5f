package gcsstore

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/deltactl/deltactl/internal/errs"
	"github.com/deltactl/deltactl/logstore"
)

// signedStore returns a store whose user has the given refresh token, on a
// server that grants access for "good" only, and a count of the grants.
func signedStore(t *testing.T, refreshToken string) (*logstore.Store, *atomic.Int32) {
	var grants atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.URL.Path != "/token":
			_, _ = io.WriteString(w, r.Header.Get("Authorization"))
		case r.FormValue("refresh_token") == "good":
			grants.Add(1)
			_, _ = io.WriteString(w, `{"access_token": "granted", "expires_in": 3600}`)
		default:
			w.WriteHeader(http.StatusBadRequest)
			_, _ = io.WriteString(w, `{"error": "invalid_grant"}`)
		}
	}))
	t.Cleanup(server.Close)
	file := t.TempDir() + "/credentials.json"
	user := fmt.Appendf(nil, `{"type": "authorized_user", "client_id": "a", "client_secret": "b", "refresh_token": %q, "token_uri": %q}`, refreshToken, server.URL+"/token")
	if err := os.WriteFile(file, user, 0o600); err != nil {
		t.Fatal(err)
	}
	config := map[string]string{"STORAGE_EMULATOR_HOST": server.URL, "GOOGLE_APPLICATION_CREDENTIALS": file, "GOOGLE_OAUTH_ACCESS_TOKEN": ""}
	d, err := open(t.Context(), "gs", "lake", &logstore.Options{Config: config})
	if err != nil {
		t.Fatal(err)
	}
	d.(*driver).tokens = &tokens{settings: config} // which an emulator would not be sent
	return logstore.New("gs://lake", d, nil), &grants
}

func TestOneTokenServesManyRequests(t *testing.T) {
	s, grants := signedStore(t, "good")
	for range 3 {
		if got, err := s.Read(t.Context(), "key"); err != nil || string(got) != "Bearer granted" || grants.Load() != 1 {
			t.Fatalf("the request carried %q (%v), after %d grants", got, err, grants.Load())
		}
	}
}

func TestRevokedCredentialsGiveOneLineWithoutThem(t *testing.T) {
	s, _ := signedStore(t, "hunter2")
	err := s.PutIfAbsent(t.Context(), "key", nil)
	if text := fmt.Sprint(err); !strings.Contains(text, "invalid_grant") || strings.Contains(text, "hunter2") || strings.Contains(text, "\n") || errs.Kind(err) != nil {
		t.Errorf("got %v", err)
	}
}
