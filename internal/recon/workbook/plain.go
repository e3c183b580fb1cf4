package workbook

// FinishPlain ends a workbook that has at least one table, and no Summary sheet.
func (b *Book) FinishPlain() error { return b.close() }
