package testenv

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// shared is a part that the first test to need it starts for all.
type shared[T any] struct {
	once  sync.Once
	value T
	err   error
}

func (s *shared[T]) get(t testing.TB, start func() (T, error)) T {
	t.Helper()
	s.once.Do(func() { s.value, s.err = start() })
	if s.err != nil {
		t.Fatal(s.err)
	}
	return s.value
}

// lifelines are pipes that stay open for as long as this process lives, so
// that others can tell when it has ended, however it ends.
var lifelines sync.Map

// afterExit runs a shell script once this process has ended.
func afterExit(script string, args ...string) error {
	cmd := exec.Command("sh", append([]string{"-c", `trap '' INT TERM HUP; read -r _; ` + script, "sh"}, args...)...)
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	lifelines.Store(stdin, true)
	return cmd.Start()
}

// scratchDir makes a folder that lasts as long as this process.
func scratchDir() (string, error) {
	dir, err := os.MkdirTemp("", "deltactl-test-")
	if err != nil {
		return "", err
	}
	// The delay lets a server that writes there stop first.
	return dir, afterExit(`sleep 2; rm -rf "$1"`, dir)
}

// supervise runs its arguments until they end, or its own input does.
const supervise = `trap '' INT TERM HUP
exec 3<&0
"$@" >log 2>&1 </dev/null &
pid=$!
(read -r _ <&3; kill -9 $pid) >/dev/null 2>&1 &
watcher=$!
wait $pid
kill -9 $watcher 2>/dev/null`

// startServer runs a program in a scratch folder until this process ends, and
// returns its host and port once it accepts connections.
func startServer(env []string, command func(port string) []string) (address string, err error) {
	// Another process may take the port between choosing and using it.
	for range 3 {
		if address, err = tryServer(env, command); !errors.Is(err, errExited) {
			break
		}
	}
	return address, err
}

var errExited = errors.New("exited")

func tryServer(env []string, command func(port string) []string) (string, error) {
	dir, err := scratchDir()
	if err != nil {
		return "", err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	address := listener.Addr().String()
	_ = listener.Close()
	_, port, _ := net.SplitHostPort(address)
	argv := command(port)
	cmd := exec.Command("sh", append([]string{"-c", supervise, "sh"}, argv...)...)
	cmd.Dir, cmd.Env = dir, append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir}, env...)
	var stdin io.Closer
	if stdin, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return "", err
	}
	lifelines.Store(stdin, true)
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	err = waitFor(func() error {
		if len(exited) > 0 {
			return errExited
		}
		conn, err := net.Dial("tcp", address)
		if err == nil {
			_ = conn.Close()
		}
		return err
	})
	if err != nil {
		return "", fmt.Errorf("start %s: %w\n%s", argv[0], err, logTail(dir))
	}
	return address, nil
}

// waitFor repeats try until it succeeds, for as long as a busy machine may need.
func waitFor(try func() error) error {
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if err := try(); err == nil || errors.Is(err, errExited) || time.Now().After(deadline) {
			return err
		}
	}
}

func logTail(dir string) []byte {
	log, _ := os.ReadFile(filepath.Join(dir, "log"))
	return log[max(len(log)-4000, 0):]
}
