//go:build integration

package sqlcopy

import (
	"bytes"
	"io"
	"net"
	"strings"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/feed"
)

// pausedOwner holds an owner up just before its commit, with its rows locked.
func pausedOwner(p *place) {
	relay, err := net.Listen("tcp", "127.0.0.1:0")
	must(p.T, err)
	defer func() { _ = relay.Close() }()
	paused, resume := make(chan struct{}), make(chan struct{})
	go func() {
		for {
			client, err := relay.Accept()
			if err != nil {
				return
			}
			go forward(client, p.Addr, func() { close(paused); <-resume })
		}
	}()

	direct, s := p.options.Spec.URL, trades(id, text("memo"))
	p.options.Spec.URL = strings.Replace(direct, p.Addr, relay.Addr().String(), 1) + p.either("", "?tls=false")
	old, ended := p.claim(), make(chan error)
	go func() {
		ended <- old.Apply(p.Context(), &feed.Batch{Changes: []change.Change{row(s, "1", "old"), row(s, "2", "old")}, Position: "old"})
	}()
	<-paused
	p.options.Spec.URL = direct
	must(p.T, p.apply(row(s, "1", "new")))
	close(resume)
	if <-ended == nil {
		p.Error("the old owner committed")
	}
	p.expect("select memo from @", "new")
}

// forward passes a client's words on, and calls pause before those that commit.
func forward(client net.Conn, address string, pause func()) {
	defer func() { _ = client.Close() }()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		_, _ = io.Copy(client, server)
	}()
	for words := make([]byte, 1<<16); ; {
		n, err := client.Read(words)
		if bytes.HasSuffix(bytes.ToLower(bytes.TrimRight(words[:n], "\x00")), []byte("commit")) {
			pause()
			<-answered // the server has hung up
			return
		}
		if _, writeErr := server.Write(words[:n]); err != nil || writeErr != nil {
			return
		}
	}
}
