package expr

import (
	"strings"
	"unicode"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/likeness"
)

// function describes a function once, for the checker, the evaluator and the
// test that compares this list with the manual.
type function struct {
	// usage gives the name and the arguments, as messages show them. A [ comes
	// before the optional ones, and … lets the last repeat.
	usage   string
	aliases []string
	takes   []parameter
	gives   column.Type

	// check, if there is one, has the last word on the type, and prepares what
	// it can from constant arguments, none of which is null.
	check   func(*checker, *Expr)
	chooses bool // its value is one of its arguments, in their common type
	canFail bool

	// Exactly one of these is set, unless check turns the call into another.
	kernel   func(call)                               // for a function that is null where any argument is
	special  func(*Evaluator, *Expr, []int32) operand // for one that sees to nulls itself
	operator Op                                       // for another name of an operator
}

// functions holds every function under each of its names.
var functions = map[string]*function{}

func init() {
	for _, f := range library() {
		for _, name := range append(f.aliases, f.name()) {
			functions[name] = &f
		}
	}
}

func library() []function {
	takes := func(p ...parameter) []parameter { return p }
	aTime := parameter{what: "a date, a timestamp or an interval",
		accepts: func(t column.Type) bool { return isMoment(t) || t == intervalType }}
	list := []function{
		{usage: "coalesce(x, …)", aliases: []string{"ifnull", "nvl"}, takes: takes(anything), chooses: true, special: coalesce},
		{usage: "least(x, …)", takes: takes(anything), chooses: true, special: extreme(Lt)},
		{usage: "greatest(x, …)", takes: takes(anything), chooses: true, special: extreme(Gt)},
		{usage: "nullif(x, y)", takes: takes(anything, anything), check: checkNullif, special: nullif},
		{usage: "try_cast(x as type)", takes: takes(anything), check: (*checker).cast, kernel: tryCast},

		{usage: "abs(x)", takes: takes(aQuantity), check: likeFirst, kernel: absolute},
		{usage: "sign(x)", takes: takes(aQuantity), gives: integerType, kernel: sign},
		{usage: "round(x[, places])", takes: takes(aNumber, fixed(aCount)), check: checkRound, canFail: true, kernel: rounder(halfAway)},
		{usage: "trunc(x[, places])", takes: takes(aNumber, fixed(aCount)), check: checkRound, canFail: true, kernel: rounder(towardsZero)},
		{usage: "floor(x)", takes: takes(aNumber), gives: integerType, kernel: rounder(downwards)},
		{usage: "ceil(x)", aliases: []string{"ceiling"}, takes: takes(aNumber), gives: integerType, kernel: rounder(upwards)},
		{usage: "mod(x, y)", takes: takes(aNumber, aNumber), check: likeBoth, canFail: true, kernel: modulo},

		{usage: "length(text)", aliases: []string{"char_length"}, takes: takes(aText), gives: integerType, kernel: length},
		{usage: "substr(text, start[, count])", aliases: []string{"substring"}, takes: takes(aText, aCount, aCount), gives: textType, kernel: substr},
		{usage: "left(text, count)", takes: takes(aText, aCount), gives: textType, kernel: left},
		{usage: "right(text, count)", takes: takes(aText, aCount), gives: textType, kernel: right},
		{usage: "trim(text[, characters])", takes: takes(aText, aText), gives: textType, kernel: trimmer(strings.TrimSpace, strings.Trim)},
		{usage: "ltrim(text[, characters])", takes: takes(aText, aText), gives: textType, kernel: trimmer(trimLeftSpace, strings.TrimLeft)},
		{usage: "rtrim(text[, characters])", takes: takes(aText, aText), gives: textType, kernel: trimmer(trimRightSpace, strings.TrimRight)},
		{usage: "upper(text)", takes: takes(aText), gives: textType, kernel: recaser('a', unicode.ToUpper)},
		{usage: "lower(text)", takes: takes(aText), gives: textType, kernel: recaser('A', unicode.ToLower)},
		{usage: "replace(text, old, new)", takes: takes(aText, aText, aText), gives: textType, canFail: true, kernel: replace},
		{usage: "lpad(text, width[, fill])", takes: takes(aText, aCount, aText), gives: textType, canFail: true, kernel: padder(true)},
		{usage: "rpad(text, width[, fill])", takes: takes(aText, aCount, aText), gives: textType, canFail: true, kernel: padder(false)},
		{usage: "split_part(text, separator, n)", takes: takes(aText, aText, aCount), gives: textType, kernel: splitPart},
		{usage: "strpos(text, part)", aliases: []string{"instr"}, takes: takes(aText, aText), gives: integerType, kernel: strpos},
		{usage: "starts_with(text, part)", takes: takes(aText, aText), gives: booleanType, kernel: textTest(strings.HasPrefix)},
		{usage: "ends_with(text, part)", takes: takes(aText, aText), gives: booleanType, kernel: textTest(strings.HasSuffix)},
		{usage: "contains(text, part)", takes: takes(aText, aText), gives: booleanType, kernel: textTest(strings.Contains)},
		{usage: "contains_word(text, part)", takes: takes(aText, aText), gives: booleanType, kernel: textTest(likeness.ContainsWord)},
		{usage: "similarity(a, b)", takes: takes(aText, aText), gives: column.DecimalType(likeness.Places), kernel: similarity},
		{usage: "halfwidth(text)", takes: takes(aText), gives: textType, kernel: halfwidth},
		{usage: "reverse(text)", takes: takes(aText), gives: textType, kernel: reverse},
		{usage: "concat(x, …)", takes: takes(anything), gives: textType, canFail: true, special: concat},

		{usage: "regexp_matches(text, pattern[, flags])", aliases: []string{"regexp_like"}, takes: takes(aText, fixed(aText), fixed(aText)),
			gives: booleanType, check: checkMatches, kernel: regexpMatches},
		{usage: "regexp_extract(text, pattern[, group[, flags]])", takes: takes(aText, fixed(aText), fixed(aCount), fixed(aText)),
			gives: textType, check: checkExtract, kernel: regexpExtract},
		{usage: "regexp_replace(text, pattern, replacement[, flags])", takes: takes(aText, fixed(aText), fixed(aText), fixed(aText)),
			gives: textType, check: checkReplace, canFail: true, kernel: regexpReplace},

		{usage: "date(x)", takes: takes(anything), gives: dateType, operator: Cast},
		{usage: "make_date(year, month, day)", takes: takes(aCount, aCount, aCount), gives: dateType, canFail: true, kernel: makeDate},
		{usage: "date_part(part, date)", takes: takes(fixed(aText), anything), check: checkDatePart},
		{usage: "date_trunc(unit, date)", takes: takes(fixed(aText), aMoment), check: checkDateTrunc, canFail: true, kernel: dateTrunc},
		{usage: "date_add(date, step)", takes: takes(aMoment, aQuantity), operator: Add},
		{usage: "date_diff(unit, start, end)", takes: takes(fixed(aText), aMoment, aMoment), gives: integerType, check: (*checker).needUnit, kernel: dateDiff},
		{usage: "add_months(date, count)", takes: takes(aMoment, aCount), check: likeFirst, canFail: true, kernel: addMonths},
		{usage: "last_day(date)", takes: takes(aMoment), gives: dateType, kernel: monthEnd},
		{usage: "epoch(x)", takes: takes(aTime), gives: column.DecimalType(6), kernel: epoch},
		{usage: "to_timestamp(seconds)", takes: takes(aNumber), gives: timestampType, canFail: true, kernel: toTimestamp},
		{usage: "strftime(date, pattern)", aliases: []string{"to_char"}, takes: takes(aMoment, fixed(aText)), gives: textType, check: checkStrftime, kernel: strftime},
		{usage: "strptime(text, pattern)", takes: takes(aText, fixed(aText)), gives: timestampType, check: checkStrptime, canFail: true, kernel: strptime},
		{usage: "to_date(text, pattern)", takes: takes(aText, fixed(aText)), gives: dateType, check: checkStrptime, canFail: true, kernel: strptime},
		{usage: "convert_tz(timestamp, from, to)", takes: takes(aMoment, aText, aText), gives: timestampType, check: checkZones, canFail: true, kernel: convertZone},

		{usage: "business_days(start, end[, calendar])", takes: takes(aMoment, aMoment, fixed(aText)), gives: integerType, check: checkBusinessDays},
		{usage: "business_day_number(date[, calendar])", takes: takes(aMoment, fixed(aText)), gives: integerType,
			check: checkCalendar, canFail: true, kernel: onCalendar(businessDayNumber)},
		{usage: "is_business_day(date[, calendar])", takes: takes(aMoment, fixed(aText)), gives: booleanType,
			check: checkCalendar, canFail: true, kernel: onCalendar(isBusinessDay)},
		{usage: "add_business_days(date, count[, calendar])", takes: takes(aMoment, aCount, fixed(aText)), gives: dateType,
			check: checkCalendar, canFail: true, kernel: onCalendar(addBusinessDays)},

		{usage: "lookup(table, field, key, …)", takes: takes(fixed(aText), fixed(aText), anything), check: checkLookup, canFail: true, kernel: lookUp(true)},
		{usage: "try_lookup(table, field, key, …)", takes: takes(fixed(aText), fixed(aText), anything), check: checkLookup, kernel: lookUp(false)},
	}
	for name := range dateParts {
		list = append(list, function{usage: name + "(date)", takes: takes(aMoment), gives: integerType, kernel: datePart})
	}
	return list
}

func (f *function) name() string {
	name, _, _ := strings.Cut(f.usage, "(")
	return name
}

func (f *function) accepts(arguments int) bool {
	if strings.Contains(f.usage, "…") {
		return arguments >= len(f.takes)
	}
	return arguments <= len(f.takes) && arguments >= len(f.takes)-strings.Count(f.usage, "[")
}

func likeFirst(_ *checker, e *Expr) { e.Type = e.Args[0].Type }

func likeBoth(_ *checker, e *Expr) { e.Type, _ = Common(e.Args[0].Type, e.Args[1].Type) }
