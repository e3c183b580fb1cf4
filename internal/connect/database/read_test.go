package database

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"testing"

	mysqldriver "github.com/go-sql-driver/mysql"
)

// noReadOnly is a server that answers READ ONLY with an error.
type noReadOnly struct {
	driver.Connector
	driver.Conn
	driver.Tx
	number uint16
}

func (s noReadOnly) Connect(context.Context) (driver.Conn, error) { return s, nil }
func (noReadOnly) Close() error                                   { return nil }
func (noReadOnly) Rollback() error                                { return nil }

func (s noReadOnly) BeginTx(_ context.Context, o driver.TxOptions) (driver.Tx, error) {
	if o.ReadOnly {
		return nil, &mysqldriver.MySQLError{Number: s.number}
	}
	return s, nil
}

func TestAServerWithoutReadOnlyTransactions(t *testing.T) {
	const asTiDB, accessDenied = 1235, 1045
	for number, begins := range map[uint16]bool{asTiDB: true, accessDenied: false} {
		c := &client{DB: sql.OpenDB(noReadOnly{number: number}), dialect: mysql}
		if _, err := c.beginReading(t.Context()); (err == nil) != begins {
			t.Errorf("error %d gives %v", number, err)
		}
	}
}
