package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	driver "github.com/go-sql-driver/mysql"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/source"
)

const runCheck = "run tieout capture check, which prints the statements that mend it"

var (
	missing = []uint16{gomysql.ER_BAD_DB_ERROR, gomysql.ER_NO_SUCH_TABLE}
	denied  = []uint16{
		gomysql.ER_DBACCESS_DENIED_ERROR, gomysql.ER_TABLEACCESS_DENIED_ERROR,
		gomysql.ER_COLUMNACCESS_DENIED_ERROR, gomysql.ER_SPECIFIC_ACCESS_DENIED_ERROR,
	}
)

// code returns the server's number for an error, or 0 if it is not the server's.
func code(err error) uint16 {
	if e, ok := errors.AsType[*driver.MySQLError](err); ok {
		return e.Number
	}
	if e, ok := errors.AsType[*gomysql.MyError](err); ok {
		return e.Code
	}
	return 0
}

func among(err error, codes []uint16) bool { return slices.Contains(codes, code(err)) }

func isStop(err error) bool {
	_, is := errors.AsType[*source.Stop](err)
	return is
}

// words returns a library's or the server's, on one line and with no secret in them.
func (s *server) words(err error) string {
	return strings.Join(strings.Fields(s.connection.Scrub(err.Error())), " ")
}

func (s *server) explain(doing string, err error) error {
	if _, explained := errors.AsType[*fault.Error](err); explained || err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	e := fault.Error{Place: s.address.Place, Problem: fmt.Sprintf("%s on %v: %s", doing, s, s.words(err))}
	switch {
	case among(err, denied):
		e.Mend = runCheck
		return &source.Stop{Fault: e}
	case code(err) == gomysql.ER_ACCESS_DENIED_ERROR:
		e.Mend = "check the user and password of its connection"
	case code(err) == 0:
		e.Mend = "check that the server is up, and can be reached"
	}
	return &e
}

func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func quoteTable(n source.Name) string { return quote(n.Space) + "." + quote(n.Table) }

// number reads one that the server gave, or 0 for null.
func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}
