package integration

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/deltactl/deltactl/internal/testenv"
)

// stallTimeout is how long the clients of a faultyProxy wait for a byte.
const stallTimeout = time.Second

// faultyProxy spoils some of the requests to an S3 server. The seed fixes the
// sequence of faults, though not which request meets which.
type faultyProxy struct {
	config map[string]string
	// busy counts the requests that may yet take effect.
	busy atomic.Int64

	mu       sync.Mutex
	random   *rand.Rand
	rate     float64
	outage   int // requests still to spoil in a row
	requests int
	injected map[string]int
}

// proxyFault spoils one request. n is a random number for it to use.
type proxyFault func(w http.ResponseWriter, r *http.Request, next http.Handler, n int)

var proxyFaults = map[string]proxyFault{
	"reset": func(w http.ResponseWriter, _ *http.Request, _ http.Handler, _ int) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_ = conn.(*net.TCPConn).SetLinger(0)
			_ = conn.Close()
		}
	},
	"500": func(w http.ResponseWriter, r *http.Request, _ http.Handler, _ int) {
		refuseS3(w, r, http.StatusInternalServerError, "InternalError")
	},
	"503": func(w http.ResponseWriter, r *http.Request, _ http.Handler, _ int) {
		refuseS3(w, r, http.StatusServiceUnavailable, "SlowDown")
	},
	"500 after effect": func(w http.ResponseWriter, r *http.Request, next http.Handler, _ int) {
		next.ServeHTTP(httptest.NewRecorder(), r)
		refuseS3(w, r, http.StatusInternalServerError, "InternalError")
	},
	"lost reply": func(_ http.ResponseWriter, r *http.Request, next http.Handler, _ int) { testenv.LoseReply(r, next) },
	"late effect": func(w http.ResponseWriter, r *http.Request, next http.Handler, n int) {
		body, err := io.ReadAll(r.Body)
		if conn, _, hijackErr := http.NewResponseController(w).Hijack(); hijackErr == nil {
			_ = conn.Close()
		}
		if err == nil {
			time.Sleep(time.Duration(n%300) * time.Millisecond)
			r = r.Clone(context.Background())
			r.Body = io.NopCloser(bytes.NewReader(body))
			next.ServeHTTP(httptest.NewRecorder(), r)
		}
	},
	"cut body": func(w http.ResponseWriter, r *http.Request, next http.Handler, n int) {
		sendPart(w, r, next, n)
		panic(http.ErrAbortHandler)
	},
	"slow body": func(w http.ResponseWriter, r *http.Request, next http.Handler, n int) {
		rest := sendPart(w, r, next, n)
		for piece := range slices.Chunk(rest, len(rest)/4+1) {
			time.Sleep(stallTimeout / 20)
			_, _ = w.Write(piece)
			_ = http.NewResponseController(w).Flush()
		}
	},
	"stall": func(w http.ResponseWriter, r *http.Request, next http.Handler, n int) {
		if n%2 == 0 {
			sendPart(w, r, next, n/2)
		}
		_, _ = io.Copy(io.Discard, r.Body)
		select {
		case <-r.Context().Done():
		case <-time.After(2 * stallTimeout):
		}
		panic(http.ErrAbortHandler)
	},
}

// sendPart sends a reply up to some byte of its body, and returns the rest.
func sendPart(w http.ResponseWriter, r *http.Request, next http.Handler, n int) []byte {
	reply := httptest.NewRecorder()
	next.ServeHTTP(reply, r)
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = w.Write(reply.Body.Next(n % max(reply.Body.Len(), 1)))
	_ = http.NewResponseController(w).Flush()
	return reply.Body.Bytes()
}

// choose returns the name of the next request's fault, or "".
func (p *faultyProxy) choose(r *http.Request) (fault string, n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests++
	rate := p.rate
	if isWrite(r) { // these are few, and matter most
		rate *= 3
	}
	if p.random.Float64() < p.rate/20 {
		p.outage = 8
	}
	switch draw := p.random.Float64(); {
	case p.outage > 0 || draw < rate:
		p.outage = max(p.outage-1, 0)
		fault = slices.Sorted(maps.Keys(proxyFaults))[p.random.IntN(len(proxyFaults))]
	case r.URL.Query().Has("list-type") && draw < 4*rate:
		fault = []string{"short page", "empty page"}[p.random.IntN(2)]
	default:
		return "", 0
	}
	p.injected[fault]++
	return fault, p.random.IntN(1 << 30)
}

// emptyPageToken starts a continuation token that stands for a whole query.
// A random number ends it, since no server gives one token twice.
const emptyPageToken = "again-"

func (p *faultyProxy) serve(w http.ResponseWriter, r *http.Request, next http.Handler) {
	p.busy.Add(1)
	defer p.busy.Add(-1)
	if token, ok := strings.CutPrefix(r.URL.Query().Get("continuation-token"), emptyPageToken); ok {
		token, _, _ = strings.Cut(token, "-")
		query, _ := hex.DecodeString(token)
		r = p.withQuery(r, string(query))
	}
	switch fault, n := p.choose(r); fault {
	case "":
		next.ServeHTTP(w, r)
	case "empty page":
		_, _ = fmt.Fprintf(w, "<ListBucketResult><KeyCount>0</KeyCount><IsTruncated>true</IsTruncated>"+
			"<NextContinuationToken>%s%x-%d</NextContinuationToken></ListBucketResult>", emptyPageToken, r.URL.RawQuery, n)
	case "short page":
		query := r.URL.Query()
		query.Set("max-keys", strconv.Itoa(1+n%3))
		next.ServeHTTP(w, p.withQuery(r, query.Encode()))
	default:
		proxyFaults[fault](w, r, next, n)
	}
}

// withQuery changes a listing's query, and signs it again with the test server's key.
func (p *faultyProxy) withQuery(r *http.Request, query string) *http.Request {
	const hash = "UNSIGNED-PAYLOAD"
	r = r.Clone(r.Context())
	r.URL.RawQuery, r.Header = query, http.Header{"X-Amz-Content-Sha256": {hash}}
	key := aws.Credentials{AccessKeyID: p.config["AWS_ACCESS_KEY_ID"], SecretAccessKey: p.config["AWS_SECRET_ACCESS_KEY"]}
	if err := v4.NewSigner().SignHTTP(r.Context(), key, r, hash, "s3", p.config["AWS_REGION"], time.Now()); err != nil {
		panic(err)
	}
	return r
}

// calm ends the faults, and waits for the late requests to take effect.
func (p *faultyProxy) calm() {
	p.mu.Lock()
	p.rate, p.outage = 0, 0
	p.mu.Unlock()
	for p.busy.Load() > 0 {
		time.Sleep(10 * time.Millisecond)
	}
}
