package phrase

// Expression is the ID of the kind that takes any text.
const Expression = "expression"

// Rules are the kinds of cleaning rule.
var Rules = []*Kind{
	kind("drop", "Leave out rows", "where {test}", "drop when {test:test}"),
	kind("keep", "Keep only some rows", "where {test}", "keep when {test:test}"),
	kind("optional", "Let rows stay unmatched", "without being breaks, where {test}", "optional when {test:test}"),
	kind("dedupe", "Remove duplicates", "keeping the first row for each {by}", "dedupe by {by:fields}"),
	kind("sum", "Add rows up", "the total of {sum} for each {by}", "sum {sum:numbers} by {by:fields}"),
	kind("upper", "Make capitals", "in {a}", "set {a:text} = upper({a:text})"),
	kind("plain", "Remove spaces and punctuation", "in {a}", `set {a:text} = regexp_replace({a:text}, '[^\pL\pN]', '', 'g')`),
	kind("digits", "Keep only the digits", "in {a}", `set {a:text} = regexp_replace({a:text}, '\D', '', 'g')`),
	kind("zeros", "Remove leading zeros", "in {a}", "set {a:text} = ltrim({a:text}, '0')"),
	kind("replace", "Replace text", "in {a} replace {old} with {text}", "set {a:text} = replace({a:text}, {old:string}, {text:string})"),
	kind("reference", "Find a reference in a text", "in {a} find {prefix} followed by digits, as the field {new}", `set {new:name} = regexp_extract({a:text}, '\Q{prefix:prefix}\E[0-9]+')`),
	kind("pattern", "Find a pattern in a text", "in {a} find the regular expression {pattern} as the field {new}", "set {new:name} = regexp_extract({a:text}, {pattern:string})"),
	kind("left", "Take the first characters", "{length} characters of {a} as the field {new}", "set {new:name} = left({a:text}, {length:count})"),
	kind("right", "Take the last characters", "{length} characters of {a} as the field {new}", "set {new:name} = right({a:text}, {length:count})"),
	kind("split", "Split a text", "cut {a} at {separator} and take part {part} as the field {new}", "set {new:name} = trim(split_part({a:text}, {separator:string}, {part:count}))"),
	kind("fill", "Fill empty cells", "in {a} with {value}", "set {a:field} = coalesce({a:field}, {value:value})"),
	kind("negate", "Reverse the sign", "of {a}", "set {a:number} = -{a:number}"),
	kind("negate_some", "Reverse the sign of some rows", "of {a} where {test}", "set {a:number} = -{a:number} when {test:test}"),
	kind("round", "Round a number", "{a} to {places} decimal places", "set {a:number} = round({a:number}, {places:count})"),
	kind("calculate", "Calculate a field", "{new} is {a} {operator} {b}", "set {new:name} = {a:number} {operator:operator} {b:number}"),
	kind("assign", "Change a value", "set {a} to {value} where {test}", "set {a:field} = {value:value} when {test:test}"),
	kind(Expression, "Write an expression", "{code}", "{code:code}"),
}

// Tests are the kinds of question about one row.
var Tests = []*Kind{
	kind("is", "is", "{a} {kind} {value}", "{a:field} = {value:value}"),
	kind("is_not", "is not", "{a} {kind} {value}", "{a:field} is distinct from {value:value}"),
	kind("contains", "contains", "{a} {kind} {value}", "contains({a:text}, {value:string})"),
	kind("starts", "starts with", "{a} {kind} {value}", "starts_with({a:text}, {value:string})"),
	kind("like", "is like (% is any text)", "{a} {kind} {value}", "{a:text} like {value:string}"),
	kind("above", "is more than", "{a} {kind} {value}", "{a:field} > {value:value}"),
	kind("below", "is less than", "{a} {kind} {value}", "{a:field} < {value:value}"),
	kind("empty", "is empty", "{a} {kind}", "{a:field} is null"),
	kind("filled", "is not empty", "{a} {kind}", "{a:field} is not null"),
	kind(Expression, "this expression holds", "{kind} {code}", "{code:code}"),
}

// Conditions are the kinds of thing that a pair must meet.
var Conditions = []*Kind{
	kind("equal", "Equal", "{a} equals {b}", "{a:field} = {b:field}"),
	kind("any_case", "Equal, ignoring case", "{a} equals {b}", "upper({a:text}) = upper({b:text})"),
	kind("opposite", "Equal, with opposite signs", "{a} equals minus {b}", "{a:number} = -{b:number}"),
	kind("amount", "Within an amount", "{a} and {b} differ by at most {most}", "abs({a:number} - {b:number}) <= {most:figure}"),
	kind("percent", "Within a percentage", "{a} and {b} differ by at most {percent} percent", "abs({a:number} - {b:number}) <= abs({a:number}) * {percent:figure} / 100"),
	kind("days", "Within some days", "{b} is from {from} to {to} days after {a}", "{b:day} - {a:day} between {from:count} and {to:count}"),
	kind("business_days", "Within some business days", "{b} is from {from} to {to} business days after {a}", "business_days({a:day}, {b:day}) between {from:count} and {to:count}"),
	kind("contains", "Contains", "{b} contains {a}", "contains({b:text}, {a:text})"),
	kind("word", "Contains as a whole word", "{b} contains {a}", "contains_word({b:text}, {a:text})"),
	kind("similar", "Similar", "{a} and {b} are at least {least} alike, where 1 is the same", "similarity({a:text}, {b:text}) >= {least:figure}"),
	kind("many_to_one", "Several rows add up to one", "the total of {a} equals {b}", "sum({a:number}) = {b:number}"),
	kind("one_to_many", "One row is the total of several", "{a} equals the total of {b}", "{a:number} = sum({b:number})"),
	kind("filter", "Only some rows", "where {test}", "{test:filter}"),
	kind(Expression, "Write an expression", "{code}", "{code:code}"),
}

// usual are what slots start with, by name.
var usual = map[string]string{
	"length": "8", "part": "1", "places": "2", "separator": "/", "operator": "-", "new": "new_field", "pattern": "[0-9]+", "prefix": "INV-", "old": "-",
	"most": "0.05", "percent": "1", "from": "-3", "to": "3", "least": "0.8",
}
