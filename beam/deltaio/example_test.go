package deltaio_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/passert"

	"github.com/deltactl/deltactl/beam/deltaio"
	"github.com/deltactl/deltactl/deltalog"
)

type Reading struct {
	Sensor  string
	Celsius float64
}

func init() { deltaio.Register[Reading]() }

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "readings")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	p, s := beam.NewPipelineWithRoot()
	readings := beam.Create(s, Reading{"attic", 31.5}, Reading{"cellar", 9})
	if _, err := deltaio.Write(ctx, s, dir, readings, nil); err != nil {
		log.Fatal(err)
	}
	if _, err := prism.Execute(ctx, p); err != nil {
		log.Fatal(err)
	}

	p, s = beam.NewPipelineWithRoot()
	warm, err := deltaio.Read[Reading](ctx, s, dir, deltalog.Version(0), &deltaio.ReadOptions{Where: "celsius > 20"})
	if err != nil {
		log.Fatal(err)
	}
	passert.Equals(s, warm, Reading{"attic", 31.5})
	_, err = prism.Execute(ctx, p)
	fmt.Println(err)
	// Output: <nil>
}
