package rig

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const bouncerSettings = `[databases]
* = host=127.0.0.1 port=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = trust
auth_file = users
max_client_conn = 500
pool_mode = %s
default_pool_size = %d
`

// Bouncer is a PgBouncer on loopback, in front of one PostgreSQL.
type Bouncer struct {
	direct, address string
	cmd             *exec.Cmd
}

// Bouncer installs and starts a pooler with size connections for each database. Stop it when done.
func (r *Rig) Bouncer(ctx context.Context, pg *Postgres, mode string, size int) (*Bouncer, error) {
	if err := r.Install(ctx, "pgbouncer"); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(r.Dir, "pgbouncer-")
	if err != nil {
		return nil, err
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	b := &Bouncer{direct: "127.0.0.1:" + pg.port, address: l.Addr().String()}
	_, port, _ := net.SplitHostPort(b.address)
	write := func(name, text string) error {
		file := filepath.Join(dir, name)
		return errors.Join(os.WriteFile(file, []byte(text), 0o600), giveToServer(file))
	}
	b.cmd = exec.Command(r.Program("pgbouncer"), "settings.ini")
	b.cmd.Dir, b.cmd.SysProcAttr = dir, asServer()
	err = errors.Join(l.Close(), giveToServer(dir), write("users", `"errand" ""`+"\n"),
		write("settings.ini", fmt.Sprintf(bouncerSettings, pg.port, port, mode, size)))
	if err == nil {
		err = b.cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	for late := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		conn, err := net.Dial("tcp", b.address)
		if err == nil {
			return b, conn.Close()
		}
		if time.Now().After(late) || ctx.Err() != nil {
			b.Stop()
			return nil, fmt.Errorf("PgBouncer never answered: %w", err)
		}
	}
}

// Through returns the URL that reaches a database through the pooler.
func (b *Bouncer) Through(url string) string { return strings.Replace(url, b.direct, b.address, 1) }

// Stop ends the pooler at once.
func (b *Bouncer) Stop() {
	_ = b.cmd.Process.Kill() // it may have ended already
	_ = b.cmd.Wait()
}
