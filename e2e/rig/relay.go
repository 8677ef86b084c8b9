package rig

import (
	"net"
	"net/url"
	"sync/atomic"
	"time"
)

// Relay stands between errand and its database. It makes each round trip longer, and counts them.
type Relay struct {
	// URL is the database's, by way of the relay.
	URL string
	// Trips counts the times that a client has spoken after the database had.
	Trips atomic.Int64

	listener net.Listener
	to       string
	delay    time.Duration
}

// NewRelay listens on loopback. All that the database says arrives later by delay. Close it when done.
func NewRelay(database string, delay time.Duration) (*Relay, error) {
	u, err := url.Parse(database)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &Relay{listener: listener, to: u.Host, delay: delay}
	u.Host = listener.Addr().String()
	r.URL = u.String()
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go r.serve(client)
		}
	}()
	return r, nil
}

// Close takes no more connections. Those that are open end with their client or the database.
func (r *Relay) Close() { _ = r.listener.Close() }

func (r *Relay) serve(client net.Conn) {
	server, err := net.Dial("tcp", r.to)
	if err != nil {
		_ = client.Close()
		return
	}
	var answered atomic.Bool
	go pass(client, server, func() {
		time.Sleep(r.delay)
		answered.Store(true)
	})
	pass(server, client, func() {
		if answered.Swap(false) {
			r.Trips.Add(1)
		}
	})
}

// pass copies until either side ends, and calls before ahead of each piece.
func pass(to, from net.Conn, before func()) {
	defer to.Close()
	for piece := make([]byte, 64<<10); ; {
		n, err := from.Read(piece)
		if err != nil {
			return
		}
		before()
		if _, err := to.Write(piece[:n]); err != nil {
			return
		}
	}
}
