package gcsstore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"golang.org/x/sync/singleflight"

	"github.com/deltactl/deltactl/internal/errs"
	"github.com/deltactl/deltactl/logstore"
	"github.com/deltactl/deltactl/logstore/internal/web"
)

const scope = "https://www.googleapis.com/auth/devstorage.read_write"

// tokens finds the credentials on first use, and keeps an access token fresh.
type tokens struct {
	settings web.Settings
	current  atomic.Pointer[oauth2.Token]
	fetching singleflight.Group
	source   oauth2.TokenSource // used only under fetching
}

func (t *tokens) get(ctx context.Context) (string, error) {
	if token := t.current.Load(); token.Valid() {
		return token.AccessToken, nil
	}
	// A token source takes no context, so it is waited for from the side.
	select {
	case <-ctx.Done():
		return "", &logstore.RequestError{Err: ctx.Err(), Rejected: true}
	case result := <-t.fetching.DoChan("", func() (any, error) { return nil, t.fetch() }):
		if result.Err != nil {
			return "", explainCredentials(result.Err)
		}
		return t.current.Load().AccessToken, nil
	}
}

func (t *tokens) fetch() (err error) {
	if t.source == nil {
		if t.source, err = t.findSource(); err != nil {
			return err
		}
	}
	token, err := t.source.Token()
	if err == nil {
		t.current.Store(token)
	}
	return err
}

func (t *tokens) findSource() (oauth2.TokenSource, error) {
	if token := t.settings.Get("GOOGLE_OAUTH_ACCESS_TOKEN"); token != "" {
		return oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token}), nil
	}
	// The source keeps this context for every later refresh.
	ctx := context.WithValue(context.Background(), oauth2.HTTPClient, &http.Client{Timeout: 10 * time.Second})
	file := t.settings["GOOGLE_APPLICATION_CREDENTIALS"]
	if file == "" {
		return google.DefaultTokenSource(ctx, scope)
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var head struct{ Type google.CredentialsType }
	if json.Unmarshal(data, &head) != nil {
		return nil, fmt.Errorf("%s is not a credentials file", file)
	}
	credentials, err := google.CredentialsFromJSONWithType(ctx, data, head.Type, scope)
	if err != nil {
		return nil, err
	}
	return credentials.TokenSource, nil
}

func explainCredentials(cause error) error {
	refused, isRefusal := errors.AsType[*oauth2.RetrieveError](cause)
	failed, isNetwork := errors.AsType[*url.Error](cause)
	err := fmt.Errorf("no usable Google credentials: %s", web.OneLine(cause.Error()))
	return &logstore.RequestError{
		Err:       errs.WithHint(err, "run gcloud auth application-default login, or set GOOGLE_APPLICATION_CREDENTIALS; for a public bucket, GOOGLE_SKIP_SIGNATURE=true"),
		Temporary: isRefusal && refused.Response.StatusCode >= 500 || isNetwork && !failed.Timeout(),
		Rejected:  true,
	}
}
