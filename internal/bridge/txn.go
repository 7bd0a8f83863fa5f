package bridge

import "github.com/deltactl/deltactl/internal/write"

// Txn returns the transaction that a *deltalog.Txn wraps.
var Txn func(txn any) *write.Txn
