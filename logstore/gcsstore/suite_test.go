package gcsstore

import (
	"testing"

	"github.com/deltactl/deltactl/internal/testenv"
	"github.com/deltactl/deltactl/logstore"
	"github.com/deltactl/deltactl/logstore/storetest"
)

func TestSuite(t *testing.T) {
	storetest.Run(t, func(t *testing.T, maxKeys int) *logstore.Store {
		server := testenv.GCS(t)
		server.Options.MaxKeysPerList = maxKeys
		return server.Open(t)
	})
}
