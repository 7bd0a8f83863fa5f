package s3store

import (
	"testing"

	"github.com/deltactl/deltactl/internal/testenv"
	"github.com/deltactl/deltactl/logstore"
	"github.com/deltactl/deltactl/logstore/storetest"
)

func runSuite(t *testing.T, start func(testing.TB) *testenv.Server) {
	storetest.Run(t, func(t *testing.T, maxKeys int) *logstore.Store {
		server := start(t)
		server.Options.MaxKeysPerList = maxKeys
		return server.Open(t)
	})
}

func TestConditionalPuts(t *testing.T) { runSuite(t, testenv.S3) }

func TestDynamoDBProtocol(t *testing.T) { runSuite(t, testenv.DynamoDB) }
