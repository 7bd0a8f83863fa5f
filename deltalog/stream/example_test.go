package stream_test

import (
	"context"
	"fmt"
	"log"

	"github.com/deltactl/deltactl/deltalog"
	"github.com/deltactl/deltactl/deltalog/stream"
)

type Click struct {
	Page   string
	Millis int64
}

// newTable creates a table of T in memory.
func newTable[T any](ctx context.Context, name string) *deltalog.Table {
	table := must(deltalog.Open(ctx, "mem://"+name, nil))
	must(table.Create(ctx, must(deltalog.SchemaOf[T]()), &deltalog.CreateOptions{Replace: true}))
	return table
}

func record(ctx context.Context, table *deltalog.Table, clicks ...Click) {
	txn := must(table.Begin(ctx, nil))
	if err := deltalog.Append(ctx, txn, clicks); err != nil {
		log.Fatal(err)
	}
	must(txn.Commit(ctx))
}

func ExampleFollow() {
	ctx := context.Background()
	clicks := newTable[Click](ctx, "follow/clicks")
	state := must(stream.OpenStateFile(ctx, "mem://follow/clicks.offset", nil))
	defer func() { _ = state.Close() }()

	for _, page := range []string{"/home", "/cart"} {
		record(ctx, clicks, Click{Page: page})

		// Without Once the loop would wait for more. The second run resumes.
		for batch, err := range stream.Follow(ctx, clicks, &stream.Options{Seek: stream.Earliest(), State: state, Once: true}) {
			if err != nil {
				log.Fatal(err)
			}
			for click, err := range stream.Rows[Click](batch) {
				if err != nil {
					log.Fatal(err)
				}
				fmt.Println(click.Page)
			}
			if err := batch.Ack(ctx); err != nil {
				log.Fatal(err)
			}
		}
	}
	// Output:
	// /home
	// /cart
}

func ExampleInto() {
	ctx := context.Background()
	clicks, slow := newTable[Click](ctx, "into/clicks"), must(deltalog.Open(ctx, "mem://into/slow", nil))
	record(ctx, clicks, Click{"/home", 20}, Click{"/search", 900})

	for range 2 { // the second run resumes from the offset in the target
		result, err := stream.Into(ctx, clicks, slow, "slow", &stream.Options{Seek: stream.Earliest(), Where: "millis > 500", Once: true})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println("appended:", result.Rows)
	}
	// Output:
	// appended: 1
	// appended: 0
}

// A pipeline with a step of its own, exactly once: the results and the offset
// are committed together.
func Example_pipeline() {
	type Alert struct{ Text string }
	ctx := context.Background()
	clicks, alerts := newTable[Click](ctx, "pipeline/clicks"), newTable[Alert](ctx, "pipeline/alerts")

	run := func() error {
		snap, err := alerts.Snapshot(ctx, deltalog.Latest(), nil)
		if err != nil {
			return err
		}
		saved, err := stream.LoadOffset(ctx, snap, "slow-pages")
		if err != nil {
			return err
		}
		s, err := stream.Open(ctx, clicks, &stream.Options{Seek: stream.Earliest(), Resume: saved, Where: "millis > 500", Once: true})
		if err != nil {
			return err
		}
		var pending []Alert
		return s.Run(ctx, func(ctx context.Context, batch *stream.Batch) error {
			for click, err := range stream.Rows[Click](batch) {
				if err != nil {
					return err
				}
				pending = append(pending, Alert{fmt.Sprintf("%s took %d ms", click.Page, click.Millis)})
			}
			if !batch.Boundary || saved != nil && *saved == batch.Offset {
				return nil
			}
			txn, err := alerts.Begin(ctx, nil)
			if err != nil {
				return err
			}
			defer func() { _ = txn.Abort(ctx) }()
			if err := deltalog.Append(ctx, txn, pending); err != nil {
				return err
			}
			if err := stream.SaveOffset(ctx, txn, "slow-pages", saved, batch.Offset); err != nil {
				return err
			}
			_, err = txn.Commit(ctx)
			saved, pending = &batch.Offset, nil
			return err
		})
	}

	record(ctx, clicks, Click{"/home", 20}, Click{"/search", 900})
	for range 3 { // running it again repeats nothing
		if err := run(); err != nil {
			log.Fatal(err)
		}
	}
	scan := must(must(alerts.Snapshot(ctx, deltalog.Latest(), nil)).Scan(ctx, nil))
	for alert, err := range deltalog.Rows[Alert](ctx, scan) {
		fmt.Println(must(alert, err).Text)
	}
	// Output: /search took 900 ms
}
