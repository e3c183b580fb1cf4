//go:build cgo

package engine

import (
	"database/sql"
	"encoding/gob"
	"encoding/json"
	"os"
	"os/signal"
	"syscall"

	"github.com/tieout/tieout/internal/connect/duck"
)

func init() {
	if os.Getenv(duck.ParserVariable) != "" {
		if err := parse(); err != nil {
			die(err.Error())
		}
		os.Exit(0)
	}
}

// parse answers duck.Serialize until its standard input ends.
func parse() error {
	signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	db, err := sql.Open("duckdb", "?threads=1&enable_external_access=false&autoinstall_known_extensions=false&autoload_known_extensions=false")
	if err != nil {
		return err
	}
	serialize, err := db.Prepare("select json_serialize_sql($1::varchar, skip_null := true, skip_empty := true, skip_default := true)::varchar")
	if err != nil {
		return err
	}
	for in, out := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout); ; {
		var text string
		var tree []byte
		if in.Decode(&text) != nil {
			return nil
		}
		if err := serialize.QueryRow(text).Scan(&tree); err != nil {
			tree, _ = json.Marshal(map[string]string{"error_type": "parser", "error_message": refusalOf(err).Message}) // text cannot fail
		}
		if err := out.Encode(tree); err != nil {
			return err
		}
	}
}
