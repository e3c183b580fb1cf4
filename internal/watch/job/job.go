// Package job is what a watch asks of a plan, an invariant, a wide table or a metric.
//
// A watch works in rounds. A round takes the next changes of all tables, in the one order of
// (Time, source, Seq), and every partition goes through its steps together. What a task sends in
// one step, the owner of the key has in the next. A round is committed whole, in all partitions, with
// its state, its positions and what it emitted, or it never happened: tasks are then closed and opened
// again. So a task sees each change once, and never undoes anything.
//
// Where rounds are cut depends on timing, and results must not. Times are microseconds since 1970.
package job

import (
	"context"
	"log/slog"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/stream/change"
)

// Job is one part of a watch's file.
type Job interface {
	// Name is plan, invariant/NAME, wide/NAME, metric/NAME or copy/NAME.
	Name() string
	// Reads lists captured tables, inputs, and the outputs of other jobs.
	Reads() []string
	// Writes names its output, or is "".
	Writes() string
	// Bind checks the job against the tables that it reads, as they are when the watch starts. A later
	// change may have another schema, whose columns then go by name. It may be called again.
	Bind(tables map[string]*change.Schema) (Shape, error)
	// Open returns the task of one partition. Those of several run at the same time.
	Open(ctx context.Context, p Partition) (Task, error)
}

// Shape is what binding tells of a job.
type Shape struct {
	// Steps are those of every round. The first has the changes.
	Steps int
	// Output is the schema of what it emits, or nil.
	Output *change.Schema
	// Digest differs whenever stored state would mean something else, and so covers its format.
	// The state is then dropped and made anew if NeedsAllRows, and otherwise a person must order that.
	Digest string
	// NeedsAllRows has the rows of its tables delivered again, as Reads, if it starts with no state after they have passed.
	NeedsAllRows bool
	// FindsAgain says that its findings follow from its tables' rows alone. Those that it does not report again, once made anew, are ended.
	FindsAgain bool
}

// Partition is what a task is opened with.
type Partition struct {
	Index, Count int
	// State may be read in Open and in Step, and written only in Step.
	State State
	// Memory is the bytes that the task may hold between rounds. What does not fit belongs in State.
	Memory int64
	// Wanted says that something reads the job's output. If not, it need emit nothing.
	Wanted   bool
	Resolver *connect.Resolver
	Log      *slog.Logger
}

// Task is a job's share of one partition.
type Task interface {
	// Step is called for each step of each round, even with nothing to do. An error abandons the round, which is tried again.
	Step(ctx context.Context, t *Turn) error
	Close()
}

// State is a task's own keys and values, in order. Reads see the round's writes. If the store
// fails, reads find nothing and the round is abandoned after the step.
type State interface {
	// Get returns a value that belongs to the caller, or nil. An empty value is not nil.
	Get(key []byte) []byte
	// Scan visits the keys from low up to but not including high, which is nil for no bound, while visit returns true.
	// What it is given lasts for that call. Writes made meanwhile are not visited.
	Scan(low, high []byte, visit func(key, value []byte) bool)
	// Set, like the others, keeps none of the bytes that it is given.
	Set(key, value []byte)
	Delete(key []byte)
	DeleteRange(low, high []byte)
}

// After returns the least key above all that start with a prefix, or nil if there is none.
func After(prefix []byte) []byte {
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] != 0xff {
			return append(prefix[:i:i], prefix[i]+1)
		}
	}
	return nil
}
