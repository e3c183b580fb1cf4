// Package gtid keeps count of the transactions that have been read, as MySQL and MariaDB each name them.
package gtid

// GTID names a transaction: by Origin and Tag in MySQL, and by Domain and Server in MariaDB.
type GTID struct {
	Origin         [16]byte
	Tag            string
	Domain, Server uint32
	Number         uint64
}

// Progress is a set of transactions that grows as the log is read.
type Progress interface {
	// Add takes the next transaction of the log, and reports whether it is new.
	Add(GTID) bool
	// AppendLast adds the name of the transaction that was added last.
	AppendLast(dst []byte) []byte
	AppendSet(dst []byte) []byte
}

// Flavour is one kind of server's arithmetic on sets, which are text.
type Flavour interface {
	// Resume starts with the set done, for a log that is read from an earlier set or the same.
	Resume(done, from string) (Progress, error)
	// Within reports whether a set is no further along one history than another.
	Within(set, other string) bool
	// Holds reports whether a server's history, which may have forked from ours, has all of a set.
	Holds(history, set string) bool
}
