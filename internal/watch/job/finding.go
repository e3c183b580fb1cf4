package job

import (
	"encoding/json"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/digest"
)

// Kind is a sort of finding.
type Kind string

// The kinds.
const (
	Break       Kind = "break"       // a row of the plan's that has no match, or changed after it froze
	Violation   Kind = "violation"   // of an invariant
	Quarantined Kind = "quarantined" // a message that cannot be read, or a row that cannot be judged or fails a quality rule
)

// Finding is something wrong, or the end of it. A later report with the same Kind, Subject and Key replaces an earlier one.
type Finding struct {
	Kind Kind `json:"kind"`
	// Subject is a side's name, an invariant's, or for what is in quarantine the name of its job or input/NAME.
	Subject string `json:"subject"`
	// Key tells it from the others of its subject, in a form that people can read, such as id=7 or bank.entries/3/1207.
	Key string `json:"key"`
	// Ended says that it no longer holds. Only Time and Detail are then needed besides.
	Ended bool `json:"ended,omitempty"`
	// Time is the earliest moment that it spoils: a gate through this time or later is not clean. 0 spoils all.
	Time int64 `json:"time"`
	// Lead is how long before Time its cause may lie, if it rests on another job's output. The rounds fill it in.
	Lead int64 `json:"lead,omitempty"`
	// Reason is a word such as no_counterpart or unreadable, and Detail a sentence, with the mend if there is one.
	Reason string `json:"reason,omitempty"`
	Detail string `json:"detail,omitempty"`

	// Fields are a break's row after cleaning, or what names a violation's group.
	Fields []Field `json:"fields,omitempty"`
	// Amount is a plain number, or "". MatchKey is the break's key, as a run's result gives it.
	Amount   string `json:"amount,omitempty"`
	Currency string `json:"currency,omitempty"`
	MatchKey string `json:"match_key,omitempty"`
	// Evidence is a JSON document for people: the changes and values that it rests on.
	Evidence json.RawMessage `json:"evidence,omitempty"`
	// Raw is what an Order gives back to the subject, to replay it.
	Raw []byte `json:"raw,omitempty"`
}

// Field is one value, spelled as column.Value.Append does. A null is nil.
type Field struct {
	Name  string      `json:"name"`
	Type  column.Type `json:"type"`
	Value *string     `json:"value"`
}

// Spoils is Time, less the Lead.
func (f *Finding) Spoils() int64 { return max(f.Time-f.Lead, 0) }

// ID is the same for every report of a finding, in any process and after any restart.
func (f *Finding) ID(watch string) string {
	parts, _ := json.Marshal([][]byte{[]byte(watch), []byte(f.Kind), []byte(f.Subject), []byte(f.Key)})
	return digest.Of(parts)[:24]
}
