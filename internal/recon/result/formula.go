package result

// StartsFormula reports whether a spreadsheet might run a cell of text, unless an apostrophe goes before it.
func StartsFormula(text string) bool { return startsFormula(text) }
