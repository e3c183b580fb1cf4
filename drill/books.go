//go:build integration

package main

import (
	"context"
	"log"
	"net/url"
	"os"

	"github.com/tieout/tieout/drill/bookkeeping"
	"github.com/tieout/tieout/integration/servers"
)

// books kills and races the commands that change the books, on SQLite and on a PostgreSQL of its own.
func (d *drill) books(ctx context.Context) error {
	log.Print("starting PostgreSQL")
	server, err := servers.Start(servers.Postgres)
	if err != nil {
		return err
	}
	defer server.Stop()
	b := bookkeeping.Drill{
		Tieout: d.tieout, Work: d.work, Sales: int(d.rows), Kills: d.rounds, Seed: d.seed,
		Postgres: url.URL{Scheme: "postgres", User: url.UserPassword(servers.User, servers.Password), Host: server.Addr, Path: "/postgres"},
	}
	return b.Run(ctx, os.Stdout)
}
