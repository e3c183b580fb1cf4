package report

import "strings"

// WriteTable lays out a heading and its rows as the closing table does.
func WriteTable(b *strings.Builder, rows [][]string) { table(rows).write(b) }

// Grouped puts a comma between the thousands of a decimal string.
func Grouped(decimal string) string { return grouped(decimal) }

// Signed is Grouped, with a plus before an amount above zero.
func Signed(decimal string) string { return signed(decimal) }

// Count spells a count with its digits grouped.
func Count(n int64) string { return count(n) }

// Counted puts a count before a noun, in the plural if need be.
func Counted(n int64, one, many string) string { return counted(n, one, many) }

// Brief shortens a cell that lists many records.
func Brief(records string) string {
	const most = 6
	if more := strings.Count(records, " "); more >= most {
		first, _, _ := strings.Cut(records, " ")
		return first + " and " + count(int64(more)) + " more"
	}
	return records
}
