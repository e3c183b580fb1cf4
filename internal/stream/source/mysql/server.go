package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	driver "github.com/go-sql-driver/mysql"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/database"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/source/mysql/charset"
	"github.com/tieout/tieout/internal/stream/source/mysql/gtid"
	"github.com/tieout/tieout/internal/stream/spec"
)

const (
	// usualSilence is how long a server may say nothing, when it should answer at once.
	usualSilence = 15 * time.Second
	slowestQuery = 10 * time.Minute
	idleSessions = 2
)

// session makes values read the same whatever the server's defaults. Text comes in its column's own character set, as in the log.
var session = map[string]string{
	"time_zone": "'+00:00'", "sql_mode": "'ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION'", "autocommit": "1",
	"character_set_client": "utf8mb4", "character_set_connection": "utf8mb4", "character_set_results": "'binary'",
	"sql_select_limit": "18446744073709551615", "sql_auto_is_null": "0", "max_sort_length": "32768", "sort_buffer_size": "4194304",
}

// server is one address. What answers there may change.
type server struct {
	address    spec.Address
	connection *connect.Connection
	config     *driver.Config
	pool       *sql.DB
	silence    time.Duration
	facts      atomic.Pointer[facts]
}

func openServer(r *connect.Resolver, address spec.Address) (*server, error) {
	c, err := address.Resolve(r)
	if err != nil {
		return nil, err
	}
	if c.URL.Scheme != "mysql" && c.URL.Scheme != "mariadb" {
		return nil, &fault.Error{Place: address.Place, Problem: fmt.Sprintf("%v is not MySQL or MariaDB", c), Mend: "give an address that starts with mysql:// or mariadb://"}
	}
	s := &server{address: address, connection: c}
	if s.config, err = database.MySQLConfig(r, c); err != nil {
		return nil, s.explain("reading the connection", err)
	}
	s.silence = cmp.Or(s.config.ReadTimeout, c.Timeout, usualSilence)
	s.config.DBName, s.config.ReadTimeout, s.config.InterpolateParams = "", slowestQuery, true
	if s.config.Params == nil {
		s.config.Params = map[string]string{}
	}
	maps.Copy(s.config.Params, session)
	connector, err := driver.NewConnector(s.config)
	if err != nil {
		return nil, s.explain("reading the connection", err)
	}
	s.pool = sql.OpenDB(connector)
	s.pool.SetMaxIdleConns(idleSessions)
	return s, nil
}

func (s *server) String() string { return s.connection.Address() }

// querier is a pool or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// ask returns a whole result as text, with "" for null.
func ask(ctx context.Context, q querier, query string, args ...any) (result [][]string, err error) {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	names, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	values, targets := make([]sql.NullString, len(names)), make([]any, len(names))
	for i := range values {
		targets[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		row := make([]string, len(values))
		for i, v := range values {
			row[i] = v.String
		}
		result = append(result, row)
	}
	return result, rows.Err()
}

// facts is what stays the same while a server runs.
type facts struct {
	version    string
	mariadb    bool
	flavour    gtid.Flavour
	lowerNames bool
	encrypted  bool // our sessions are
	// collations has each one's character set, and longest the most bytes in a character of each set.
	collations map[int]string
	longest    map[string]int
}

func (f *facts) atLeast(version ...int) bool {
	own := make([]int, 3)
	_, _ = fmt.Sscanf(f.version, "%d.%d.%d", &own[0], &own[1], &own[2]) // what is missing stays 0
	return slices.Compare(own, version) >= 0
}

func (s *server) learn(ctx context.Context) (*facts, error) {
	f := &facts{flavour: gtid.MySQL{}, collations: map[int]string{}, longest: map[string]int{}}
	var lower int
	if err := s.pool.QueryRowContext(ctx, "SELECT @@version, @@lower_case_table_names").Scan(&f.version, &lower); err != nil {
		return nil, err
	}
	list := "COLLATIONS"
	if f.lowerNames, f.mariadb = lower == 1, strings.Contains(f.version, "MariaDB"); f.mariadb {
		if f.flavour = (gtid.MariaDB{}); f.atLeast(10, 10) {
			list = "COLLATION_CHARACTER_SET_APPLICABILITY"
		}
	}
	rows, err := ask(ctx, s.pool, "SELECT ID, CHARACTER_SET_NAME, MAXLEN FROM information_schema."+list+" JOIN information_schema.CHARACTER_SETS USING (CHARACTER_SET_NAME)")
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		f.collations[int(number(row[0]))], f.longest[row[1]] = row[1], int(number(row[2]))
	}
	if rows, err = ask(ctx, s.pool, "SHOW SESSION STATUS LIKE 'Ssl_cipher'"); err != nil {
		return nil, err
	}
	f.encrypted = len(rows) > 0 && rows[0][1] != ""
	s.facts.Store(f)
	return f, nil
}

// learnt has the character sets of each version of server, which all sources share.
var learnt sync.Map

func (s *server) charset(ctx context.Context, f *facts, name string) (*charset.Charset, error) {
	if set := charset.Unicode(name); set != nil {
		return set, nil
	}
	key := [2]string{f.version, name}
	if set, ok := learnt.Load(key); ok {
		return set.(*charset.Charset), nil
	}
	set, err := charset.Learn(ctx, s.pool, name, f.longest[name])
	if err == nil {
		learnt.Store(key, set)
	}
	return set, err
}
