package logstore_test

import (
	"testing"

	"github.com/deltactl/deltactl/logstore"
	"github.com/deltactl/deltactl/logstore/storetest"
)

func open(t testing.TB, uri string, opts *logstore.Options) *logstore.Store {
	t.Helper()
	s, err := logstore.Open(t.Context(), uri, opts)
	check(t, err)
	return s
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestLocal(t *testing.T) {
	storetest.Run(t, func(t *testing.T, maxKeys int) *logstore.Store {
		return open(t, t.TempDir()+"/new table", &logstore.Options{MaxKeysPerList: maxKeys})
	})
}

func TestMemory(t *testing.T) {
	storetest.Run(t, func(t *testing.T, maxKeys int) *logstore.Store {
		return storetest.NewMemory(t, &logstore.Options{MaxKeysPerList: maxKeys}).Store
	})
}

func TestCounterAndFaultsAreTransparent(t *testing.T) {
	storetest.Run(t, func(t *testing.T, maxKeys int) *logstore.Store {
		return storetest.NewCounter(storetest.NewFaults(open(t, t.TempDir(), &logstore.Options{MaxKeysPerList: maxKeys})).Store).Store
	})
}
