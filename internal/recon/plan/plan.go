// Package plan reads a YAML plan and checks it. A Plan that Load returns has
// every name resolved and every expression typed, so nothing about the plan
// itself can go wrong once data is being read.
package plan

import (
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/database"
	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
)

// The sides, as indexes.
const (
	Left  = 0
	Right = 1
)

// Plan is a checked plan. It never changes, so workers share it.
type Plan struct {
	Name   string
	File   string // as the user named it
	Digest string // BLAKE3 of the file and then of its templates, in hex
	Args   Args
	Sides  [2]*Side
	Passes []*Pass
	// Keys are the ways in which a break may share its key with another: all
	// the equalities of any one entry. No two entries are the same.
	Keys     [][]*Condition
	Warnings fault.List

	TimeZone  string           // on whose clock timestamps are held; "" is UTC
	WriteBack *database.Target // nil if the results go only to the folder
}

// Args are the values that a run gives its plan.
type Args struct {
	Date string // 2026-11-30, or ""
	Set  map[string]string
	// Partial lets values be missing. Such a plan can be checked but not run.
	Partial bool
	// Resolver reaches the plan's templates, and later its data. Nil allows everything.
	Resolver *connect.Resolver
}

// Side is one set of books. Its cleaning expressions read Input[Index].
type Side struct {
	Name       string
	Index      int
	Sources    []Source
	Fields     []Field // by slot: those that are read, then those that rules create
	Rules      []*Rule
	Amount     *expr.Expr // a number, over the cleaned fields; nil if not given
	Currency   *expr.Expr // upper-cased text, over the cleaned fields; nil if not given
	AmountAt   Origin
	CurrencyAt Origin
	MaxRejects int64
}

// Origin is a piece of the plan as it was written, for messages and results.
type Origin struct {
	Text  string // on one line
	Place fault.Place
}

// Source is one entry of a side's from.
type Source struct {
	location.Request
	// Query, if set, gives the rows. Path or Connection then names a database.
	Query string
	// Fields may have fewer decimals than the side's Read type, and are then to
	// be widened. The side's other fields are null in these files.
	Fields  []format.Field
	Options format.Options
}

// Field is a column of a side's rows.
type Field struct {
	Name string
	Read column.Type // its type as read; kind None if a rule creates it
	Type column.Type // its type after cleaning
	// Shown says that show: names it, for the outputs.
	Shown bool
}

// RuleKind says what a cleaning rule does.
type RuleKind uint8

// The cleaning rules.
const (
	Set RuleKind = iota
	Drop
	Keep
	Gate
	Sum
	Dedupe
	Optional
)

// Rule is one cleaning rule. Its expressions see each field with the type
// that it has at that point.
type Rule struct {
	Origin
	Kind RuleKind
	When *expr.Expr // nil for Sum, Dedupe and a Set without a condition

	// Set gives Value to the field in Slot. Value.Type is the field's type from
	// here on: if the field is new or narrower, every row's is widened first.
	// Only a Set without a condition and outside every gate changes its kind.
	Slot  int
	Value *expr.Expr

	Then []*Rule // Gate

	Summed   []int        // Sum: slots
	By       []*expr.Expr // Sum, Dedupe: the fields; for Sum also the currency, last, unless the fields decide it
	Required []int        // Sum: summed slots in which a null would hide a null amount

	// Amount and Currency are the side's as they stand here, for Drop, Keep and
	// Dedupe. Each is nil if the side has none, or if its fields do not exist yet.
	Amount   *expr.Expr
	Currency *expr.Expr
}

// Pass is one attempt at pairing what earlier passes left.
type Pass struct {
	Name          string
	Place         fault.Place
	Where         []*Condition
	Agree         []*Condition // "agree: all" is spelled out, field by field
	SkipAmbiguous bool
	MaxCandidates int
	Opposite      bool // it compares the amounts with opposite signs
}

// ConditionKind says how a condition can be searched.
type ConditionKind uint8

// The kinds of condition.
const (
	Equality  ConditionKind = iota // Operands[Left] = Operands[Right]
	Filter                         // Expr reads only Side
	Tolerance                      // Low <= Operands[Left] - Operands[Right] <= High
	General                        // any other Expr
)

// Condition is one thing that a pair must meet.
type Condition struct {
	Origin
	Kind ConditionKind
	Expr *expr.Expr // the whole condition, whatever its kind
	Side int

	// Operands each read one side, and have the same type and scale. A
	// tolerance's distance is the absolute difference between them.
	Operands   [2]*expr.Expr
	NullsEqual bool          // Equality: "is not distinct from"
	Low, High  column.Int128 // in the operands' units, within ±10^30; Low <= High

	// Shown is what to print for each side when the condition fails: what the
	// user wrote there, less an outer minus, with no scale changed.
	Shown [2][]*expr.Expr

	unsure bool // in a Partial plan: it reads a missing value, so it is left General
}
