package crash

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const description = `
openapi: 3.1.0
info: {title: Shop, version: "1"}
paths:
  /keyed/{order}:
    post: &pay
      operationId: keyed
      parameters: [{name: order, in: path, required: true, schema: {type: integer}}]
      requestBody: {content: {application/json: {schema: {type: object}}}}
      responses: {"201": {description: Paid}}
  /keyless/{order}:
    post: {<<: *pay, operationId: keyless}
`

const settings = `{"execution_policy": {"tools": {"shop.keyed": {"idempotency": {"mode": "dynamic"}}}}}`

// A request takes this long before its effect and again after it, so that
// many kills fall on each side.
const hold = 3 * time.Millisecond

// An order is known by its number. Even ones are paid where idempotency keys are honoured.
type order int

func (o order) keyed() bool { return o%2 == 0 }

func (o order) tool() string {
	if o.keyed() {
		return "shop.keyed"
	}
	return "shop.keyless"
}

func (o order) String() string { return fmt.Sprintf("order %d", o) }

// orderAt returns the order that a payment's URL or path names.
func orderAt(url string) order {
	n, _ := strconv.Atoi(path.Base(url)) // the description takes only numbers there
	return order(n)
}

// provider takes payments, and counts each order's requests and effects.
type provider struct {
	*httptest.Server
	open atomic.Int64 // connections

	mu       sync.Mutex
	requests map[order]int
	receipts map[order][]string // one for each effect
	byKey    map[string]string
	onNext   func() // called when the next request arrives
	serial   int
}

func newProvider() *provider {
	p := &provider{requests: map[order]int{}, receipts: map[order][]string{}, byKey: map[string]string{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /", p.pay)
	mux.HandleFunc("GET /idle", func(_ http.ResponseWriter, r *http.Request) {
		for p.open.Load() > 1 && r.Context().Err() == nil {
			time.Sleep(200 * time.Microsecond)
		}
	})
	p.Server = httptest.NewUnstartedServer(mux)
	p.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		p.open.Add(map[http.ConnState]int64{http.StateNew: 1, http.StateClosed: -1}[state])
	}
	p.Start()
	return p
}

func (p *provider) pay(w http.ResponseWriter, r *http.Request) {
	o := orderAt(r.URL.Path)
	p.mu.Lock()
	p.requests[o]++
	if p.onNext != nil {
		p.onNext()
		p.onNext = nil
	}
	p.mu.Unlock()
	if _, err := io.Copy(io.Discard, r.Body); err != nil {
		return
	}
	select {
	case <-r.Context().Done(): // the caller hung up in time: seen, but not applied
		return
	case <-time.After(hold):
	}
	receipt := p.apply(o, r.Header.Get("Idempotency-Key"))
	time.Sleep(hold)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusCreated)
	_, _ = io.WriteString(w, receipt)
}

// whenAsked has f called once, when the next request arrives. It replaces any earlier one.
func (p *provider) whenAsked(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.onNext = f
}

func (p *provider) apply(o order, key string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if receipt, ok := p.byKey[key]; ok && key != "" && o.keyed() {
		return receipt
	}
	p.serial++
	receipt := fmt.Sprintf(`{"payment":%d}`, p.serial)
	p.receipts[o], p.byKey[key] = append(p.receipts[o], receipt), receipt
	return receipt
}

// awaitRest returns once whatever a dead caller sent has been dealt with.
// Connections are accepted in order, so a new one that finds itself alone proves that.
func (p *provider) awaitRest(ctx context.Context) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, p.URL+"/idle", nil)
	if err != nil {
		return err
	}
	req.Close = true
	resp, err := p.Client().Do(req)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

// holds returns an order's requests and effects.
func (p *provider) holds(o order) (requests int, receipts []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.requests[o], p.receipts[o]
}
