package engine

// ColumnOf returns the column that has a type, as the database spells that.
func (db *DB) ColumnOf(name, declared string) Column { return db.columnOf(name, declared) }

// Text returns the query as it was written.
func (q *SQL) Text() string { return q.text }
