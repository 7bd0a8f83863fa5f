//go:build unix

package testenv

import (
	"bufio"
	"bytes"
	"io"
	"os/exec"
	"runtime"
	"testing"
)

func TestMeasureCountsTheCommandAlone(t *testing.T) {
	ballast := bytes.Repeat([]byte{1}, 256<<20)
	cmd := exec.CommandContext(t.Context(), "sh", "-c", "dd if=/dev/zero of=/dev/null bs=67108864 count=1; exit 6")
	peak := Measure(t, cmd)
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != 6 {
		t.Fatalf("got %v, want exit status 6", err)
	}
	if got := peak() >> 20; got < 64 || got > 128 {
		t.Errorf("got %d MiB for a command that fills 64", got)
	}
	runtime.KeepAlive(ballast)
}

func TestCancelEndsAMeasuredCommand(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), "sh", "-c", "echo started; exec sleep 30")
	peak := Measure(t, cmd)
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Cancel(); err != nil {
		t.Fatal(err)
	}
	_, _ = io.Copy(io.Discard, stdout) // ends when the command has
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 255 || peak() == 0 {
		t.Errorf("got %v and a peak of %d, want a killed command", err, peak())
	}
}
