package board

import (
	"encoding/json"
	"fmt"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/watch/job"
)

// Findings is the stream of reports, in order. Its safe point is Progress.Checked. An input reports
// a message that it cannot read in the commit that passes it, and so ahead of that point.
const Findings = "_findings"

// reportFormat starts each record.
const reportFormat = 1

// Report adds a finding to a commit, at the time of that commit's changes.
func Report(batch *bus.Batch, at int64, f *job.Finding) error {
	body, err := json.Marshal(f)
	batch.Records = append(batch.Records, bus.Record{Stream: Findings, Time: at, Value: append([]byte{reportFormat}, body...)})
	return err
}

// ReadReport reads what Report wrote.
func ReadReport(r bus.Record) (f job.Finding, err error) {
	if len(r.Value) == 0 || r.Value[0] != reportFormat {
		return f, fmt.Errorf("the finding at offset %d is damaged, or a later release wrote it", r.Offset)
	}
	return f, json.Unmarshal(r.Value[1:], &f)
}
