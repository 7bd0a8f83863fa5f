package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"time"

	"github.com/deltactl/deltactl/deltalog"
	_ "github.com/deltactl/deltactl/logstore/s3store"
)

// commits races delta-rs at small appends, made by long-lived processes.
func (b *bench) commits(t *table) {
	t.header("Store", "Processes", "deltactl", "delta-rs", "Ratio")
	check(b.bucket.load(b.emptyTable(), nil))
	for _, store := range []struct {
		name, table string
		commits     int
	}{{"disk", b.scratch, 400}, {"S3", remote, 48}} {
		for _, processes := range []int{1, 8} {
			if !b.wanted(store.name) {
				continue
			}
			each := strconv.Itoa(store.commits / processes)
			rate := func(args []string) float64 {
				return float64(store.commits) / b.median(func() cost {
					b.scratchCopy(b.emptyTable())
					seconds := b.together(processes, args)
					b.run(command{args: []string{b.deltactl, "describe", store.table, "-o", "json"}, want: jsonField("totalRows", store.commits*commitRows)})
					return cost{seconds: seconds}
				}).seconds
			}
			ours, theirs := rate([]string{must(os.Executable()), appendMode, store.table, each}), rate(b.peer("append", store.table, each))
			t.row(store.name, strconv.Itoa(processes), fmt.Sprintf("%.1f a second", ours), fmt.Sprintf("%.1f a second", theirs), ratio(ours, theirs))
		}
	}
}

// together times n processes from when all have started to when all are done.
// Each prints a line when it is ready, waits for its input to end, and prints
// another when it is done.
func (b *bench) together(n int, args []string) (seconds float64) {
	cmds, inputs, outputs := make([]*exec.Cmd, n), make([]io.Closer, n), make([]*bufio.Reader, n)
	for i := range cmds {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Env, cmd.Stderr = b.env, os.Stderr
		cmds[i], inputs[i], outputs[i] = cmd, must(cmd.StdinPipe()), bufio.NewReader(must(cmd.StdoutPipe()))
		check(cmd.Start())
	}
	awaitAll := func() {
		for _, output := range outputs {
			must(output.ReadString('\n'))
		}
	}
	awaitAll()
	start := time.Now()
	for _, input := range inputs {
		check(input.Close())
	}
	awaitAll()
	seconds = time.Since(start).Seconds()
	for _, cmd := range cmds {
		check(cmd.Wait())
	}
	return seconds
}

const (
	// appendMode is the first argument with which this program runs itself as a writer.
	appendMode = "append-rows"
	commitRows = 10
)

type sale struct {
	ID, Account int64
	At          time.Time
	Price       float64
	Item        string
	Day         time.Time `delta:",date"`
}

// appendRows is our side of the race, as append in peer.py is the other.
func appendRows(uri string, commits int) {
	ctx := context.Background()
	rows := make([]sale, commitRows)
	for i := range rows {
		rows[i] = sale{ID: int64(i), Account: 7, At: origin, Price: 9.5, Item: "item", Day: origin}
	}
	fmt.Println("ready")
	must(io.ReadAll(os.Stdin))
	table := must(deltalog.Open(ctx, uri, nil))
	for range commits {
		txn := must(table.Begin(ctx, nil))
		check(deltalog.Append(ctx, txn, rows))
		must(txn.Commit(ctx))
	}
	fmt.Println("done")
}
