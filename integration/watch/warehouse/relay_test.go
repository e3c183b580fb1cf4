//go:build integration

package warehouse

import (
	"bytes"
	"errors"
	"net"
	"strings"
	"sync/atomic"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/watch/warehouse/warehousetest"
)

// relayed starts a loader whose first commit of some words is left to a function, which may send it on. Its answer is lost.
func relayed(w *warehousetest.World, e *engine, words string, atCommit func(send func())) *warehousetest.Owner {
	relay, err := net.Listen("tcp", "127.0.0.1:0")
	w.Must(err)
	w.Cleanup(func() { _ = relay.Close() })
	serve := func(client net.Conn) {
		defer func() { _ = client.Close() }()
		server, err := net.Dial("tcp", e.Addr)
		if err != nil {
			return
		}
		defer func() { _ = server.Close() }()
		var muted atomic.Bool
		answered := make(chan struct{})
		go func() {
			defer close(answered)
			for answer := make([]byte, 1<<16); ; {
				n, err := server.Read(answer)
				if muted.Load() || err != nil {
					return
				}
				_, _ = client.Write(answer[:n])
			}
		}()
		for said, seen := make([]byte, 1<<16), false; ; {
			n, err := client.Read(said)
			if seen = seen || bytes.Contains(said[:n], []byte(words)); seen && bytes.HasSuffix(bytes.ToLower(bytes.TrimRight(said[:n], "\x00")), []byte("commit")) {
				muted.Store(true)
				atCommit(func() { _, _ = server.Write(said[:n]); <-answered })
				return
			}
			if _, writeErr := server.Write(said[:n]); err != nil || writeErr != nil {
				return
			}
		}
	}
	go func() {
		for client, err := relay.Accept(); err == nil; client, err = relay.Accept() {
			go serve(client)
		}
	}()
	direct := w.Address
	defer func() { w.Address = direct }()
	w.Address = strings.Replace(direct, e.Addr, relay.Addr().String(), 1)
	return w.Start()
}

// lostAnswer has the table number its rows as they are written, which would show one that was written twice.
func lostAnswer(w *warehousetest.World, e *engine) {
	w.Exec("create table accounts (id bigint primary key, balance bigint, memo text, nth serial)")
	owner := relayed(w, e, "31337", func(send func()) { send() })
	w.Settle(owner)
	deposit(w, 1, 31337)
	if owner.Wait() == nil {
		w.Fatal("the loader did not notice")
	}
	w.Expect("select balance, nth from accounts", "31337|1")
	w.Settle(w.Start())
	w.Expect("select balance, nth from accounts", "31337|1")
}

func pausedOwner(w *warehousetest.World, e *engine) {
	paused, resume := make(chan struct{}), make(chan struct{})
	old := relayed(w, e, "31337", func(send func()) { close(paused); <-resume; send() })
	w.Settle(old)
	deposit(w, 1, 31337)
	<-paused
	deposit(w, 1, 2)
	w.Settle(w.Start())
	close(resume)
	if err := old.Wait(); !errors.Is(err, bus.ErrFenced) {
		w.Errorf("the old owner ended with %v", err)
	}
	w.Agrees()
}
