// Package intake takes in a watch's own inputs: topics, posted events and log files.
//
// Each is one duty, which commits changes, findings, its safe point and its position together, so every
// message ends in exactly one change or one finding however often the process is killed. It reads in
// passes. A pass takes all that was there when it began, and only then is anything said of time.
package intake

import (
	"regexp"
	"time"

	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/derived"
	"github.com/tieout/tieout/internal/stream/change"
	capture "github.com/tieout/tieout/internal/stream/spec"
)

// The kinds of input, as the file names them.
const (
	topicKind = "topic"
	httpKind  = "http"
	logKind   = "log"
)

// positionColumn is the key of an input that names none.
const positionColumn = "_position"

// input is one that has been checked. It never changes.
type input struct {
	name, kind string
	topic      string
	address    capture.Address
	path       string
	fromNow    bool

	options  format.Options
	isJSON   bool
	patterns []*regexp.Regexp
	ignore   []*regexp.Regexp
	// headings are those of delimited lines. They are nil if each file gives its own, or if columns go by number.
	headings []string

	// columns are all that is picked from a message. The first needed must be among any headings.
	columns []format.Field
	needed  int
	// amounts is nil for a side's input, whose plan works them out as it does for a captured table.
	amounts *derived.Single
	schema  *change.Schema
	// stored has the place in columns of each of the schema's, except for positionColumn.
	stored []int
	keyed  bool

	time      int // a place in columns, or -1
	deleted   []condition
	lateness  time.Duration
	heartbeat *heartbeat // nil if there is lateness
}

// condition asks that a column have one of some values, in any letter case. With none, the column is a flag.
type condition struct {
	column int
	values []string
}

// heartbeat says which messages are no events, but promise that their sender has sent all up to a time.
type heartbeat struct {
	when    []condition // if empty, those that have the time
	time    int
	sender  int
	senders []string
}

// job is the name under which orders and findings know the input.
func (in *input) job() string { return "input/" + in.name }

func (in *input) isDelimited() bool { return !in.isJSON && in.patterns == nil }

// hasHeader reports whether each file's first line names its columns.
func (in *input) hasHeader() bool {
	return in.isDelimited() && in.headings == nil && !in.options.NoHeader
}
