package access

import (
	"strings"
	"unicode"
)

// How the name of a thing starts.
const (
	TablePrefix = "table "
	PlanPrefix  = "plan "
)

// Warehouse is the connection of a table that names none.
const Warehouse = "warehouse"

// Fold spells a name as the rules hold it. They heed no case, so that none is slipped by quoting.
func Fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// Thing gives one spelling to all that mean the same table, plan or file, as in "table shop:public.orders".
func Thing(spelt string) string {
	table, isTable := strings.CutPrefix(spelt, TablePrefix)
	if !isTable {
		return strings.Replace(Fold(spelt), "file ./", "file ", 1)
	}
	connection, name := SplitConnection(Fold(table))
	if connection = strings.Map(inConnection, connection); connection == Warehouse {
		return TablePrefix + name
	}
	return TablePrefix + connection + ":" + name
}

// inConnection follows the resolver, to which my-shop and MY_SHOP are one connection.
func inConnection(r rune) rune {
	if r == '*' || unicode.IsLetter(r) || unicode.IsDigit(r) {
		return unicode.ToLower(unicode.ToUpper(r))
	}
	return '_'
}

// SplitConnection parts shop:public.orders.
func SplitConnection(table string) (connection, rest string) {
	if connection, rest, named := strings.Cut(table, ":"); named {
		return connection, rest
	}
	return Warehouse, table
}

// withoutSchema returns shop:orders for shop:sales.orders, and anything but a server's table as it is.
func withoutSchema(thing string) string {
	connection, name, onServer := strings.Cut(thing, ":")
	if _, table, hasSchema := strings.Cut(name, "."); onServer && hasSchema && strings.HasPrefix(thing, TablePrefix) {
		return connection + ":" + table
	}
	return thing
}

// MayBeOne reports whether two things, as Thing spells them, may be the same. A table of MySQL's that names no schema
// is in its connection's database, which the rules do not know, and so may be that of any schema.
func MayBeOne(a, b string) bool { return a == b || withoutSchema(a) == b || a == withoutSchema(b) }

// Fits matches a pattern in which * stands for any text.
func Fits(pattern, name string) bool {
	parts := strings.Split(pattern, "*")
	name, ok := strings.CutPrefix(name, parts[0])
	if len(parts) == 1 || !ok {
		return ok && name == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		if _, name, ok = strings.Cut(name, part); !ok {
			return false
		}
	}
	return strings.HasSuffix(name, parts[len(parts)-1])
}
