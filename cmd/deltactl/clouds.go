//go:build !nocloud

package main

// Each import registers a cloud's URL schemes.
import (
	_ "github.com/deltactl/deltactl/logstore/azurestore"
	_ "github.com/deltactl/deltactl/logstore/gcsstore"
	_ "github.com/deltactl/deltactl/logstore/s3store"
)
