package engine

import (
	"context"
	"fmt"

	"github.com/tieout/tieout/internal/fault"
)

// The conditions that some text is encrypted, and that it is not. The range lets an index answer for the usual, clear keys.
const (
	isEncrypted = "%[1]s > 'enc1:' and %[1]s < 'enc1:z' and %[1]s like 'enc1:%%'"
	isClear     = "%[1]s not like 'enc1:%%'"
)

// checkKeyForms refuses to merge encrypted keys among clear ones, or the reverse. They would match no row, and so double each.
func (s *Stage) checkKeyForms(ctx context.Context) error {
	v := &s.view
	for _, c := range s.stagedKey() {
		to, _ := Find(v.Listed, c.Name)
		if s.fresh || !to.IsText() {
			continue
		}
		for _, form := range []struct{ given, stored, words string }{
			{isEncrypted, isClear, "encrypted in the new rows, but not in those of "},
			{isClear, isEncrypted, "not encrypted in the new rows, but is in those of "},
		} {
			row, err := v.Row(ctx, "select 1 from "+s.temporary()+" where "+fmt.Sprintf(form.given, v.AsText(v.Quote(c.Name)))+" limit 1")
			if row != nil {
				a := v.Args()
				query := "select 1 from " + v.From(a, "t") + " and " + fmt.Sprintf(form.stored, "t."+v.Quote(to.Name)) + " limit 1"
				row, err = v.Row(ctx, query, a.Values...)
			}
			if err != nil {
				return err
			} else if row != nil {
				return v.refuse("the key column "+fault.Quote(c.Name)+" is "+form.words+s.write.Describe(v.Run)+", so a merge would double them",
					"reload the table whole: empty it, or run the task once without key: and incremental:")
			}
		}
	}
	return nil
}
