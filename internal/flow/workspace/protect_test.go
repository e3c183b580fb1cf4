package workspace

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/flow/task"
)

func (o *office) protection(principal, name string) task.Protection {
	o.Helper()
	c := column(name)
	all, err := o.site(task.Production, principal).Guard.Protection(o.Context(), c.Thing.Table)
	must(o, err)
	return all[c.Name]
}

func (o *office) shown(principal, name, stored string) string {
	o.Helper()
	show := o.protection(principal, name).Show
	if show == nil {
		return "unprotected"
	}
	value, err := show(stored)
	must(o, err)
	return value
}

func TestDerivedColumnsStayMaskedAfterTheirFlowHasGone(t *testing.T) {
	o := staffed(t)
	o.release("dw.a.tel<ods.c.Phone", "dw.a.n<ods.c.phone", "dw.b.*<dw.a.*", "dw.a.id<ods.c.id")
	o.release("dw.a.tel<ods.c.id")
	o.mark(access.Masked, `ODS."c".phone`)
	o.mark(access.Cleared, "dw.a.n")
	for name, want := range map[string]string{"ods.c.phone": "****", "dw.a.tel": "****", "dw.b.tel": "****", "dw.b.id": "unprotected", "dw.b.n": "unprotected"} {
		equal(t, name+" "+o.shown("ann", name, "138"), name+" "+want)
	}
	o.grant("sensitive", "dw.*", "li")
	equal(t, o.shown("li", "dw.b.tel", "138"), "****")
	o.grant("sensitive", "ods.c", "li")
	equal(t, o.shown("li", "dw.b.tel", "138"), "138")
}

func TestEverySpellingOfAServersTableHasItsRules(t *testing.T) {
	o := staffed(t)
	o.release("dw.a.one<shop:.Orders.phone", "dw.a.two<shop:SALES.people.phone", "dw.a.other<shop:old.orders.phone", "dw.a.far<crm:sales.people.phone")
	o.mark(access.Encrypted, "shop:sales.orders.phone", "shop:people.phone")
	for _, name := range []string{"shop:sales.orders.phone", "shop:Sales.ORDERS.phone", "shop:.orders.phone", "SHOP:.People.phone", "shop:sales.people.phone"} {
		equal(t, name+o.shown("li", name, "138"), name+access.Mask)
		equal(t, o.protection("li", name).Seal != nil, true)
	}
	for name, want := range map[string]string{"dw.a.one": "****", "dw.a.two": "****", "dw.a.other": "unprotected", "dw.a.far": "unprotected", "shop:old.orders.phone": "unprotected"} {
		equal(t, name+" "+o.shown("li", name, "138"), name+" "+want)
	}

	o.set(task.Development, Setting{Schemas: map[string]string{"sales": "sales_dev"}})
	o.grant("write", "shop:sales.orders", "li")
	write := func(e task.Environment, name string) error {
		return o.site(e, "li").Guard.Check(o.Context(), task.Footprint{Writes: []task.Use{{Thing: task.Thing{Table: table(name)}}}})
	}
	must(t, write(task.Production, "shop:Sales.Orders"))
	must(t, write(task.Development, "shop:sales.Orders"))
	refused(t, write(task.Production, "shop:.orders"), "no grant")
	refused(t, write(task.Development, "shop:Sales.orders"), "in lower case")
}

func TestEncryption(t *testing.T) {
	o, ctx := staffed(t), t.Context()
	o.release("dw.a.tel<ods.c.phone")
	o.mark(access.Encrypted, "ods.c.phone", "ods.d.phone")
	o.grant("sensitive", "ods.*", "li")
	seal := o.protection("ann", "ods.c.phone").Seal
	for _, value := range []string{"", "13800000000", "张三", "enc1:00"} {
		stored := seal(value)
		equal(t, stored != value && seal(stored) == stored && o.protection("li", "ods.d.phone").Seal(value) == stored, true)
		equal(t, o.shown("li", "dw.a.tel", stored)+"|"+o.shown("ann", "dw.a.tel", stored), value+"|****")
	}
	stored, derived := seal("138"), o.protection("li", "dw.a.tel")
	equal(t, derived.Sealed && derived.Seal == nil, true)
	equal(t, o.shown("li", "ods.c.phone", "stored before"), "stored before")
	refused(t, failure(o.protection("li", "ods.c.phone").Show(stored[:len(stored)-2])), "altered")

	overview, err := Show(ctx, o.Session)
	must(t, err)
	moved, own := filepath.Join(t.TempDir(), "key"), o.Files.String()
	must(t, os.Rename(overview.Key.File, moved))
	refused(t, failure(o.site(task.Production, "li").Guard.Protection(ctx, table("ods.c"))), "cannot read the key")
	refused(t, failure(Mark(ctx, o.Session, Marking{Columns: []string{"ods.e.x"}, As: access.Encrypted})), "cannot read the key")
	must(t, os.WriteFile(moved+"2", []byte(keyPrefix+strings.Repeat("00", keyBytes)), 0o600))
	refused(t, failure(PlaceKey(ctx, o.Session, moved+"2")), "not the key that")
	refused(t, failure(PlaceKey(ctx, o.Session, own+"/key")), "among the books")
	o.did(PlaceKey(ctx, o.Session, moved))
	equal(t, o.shown("li", "ods.c.phone", stored), "138")
}

// Users' tables hold this format. The value was worked out with another library.
func TestTheStoredFormNeverChanges(t *testing.T) {
	s, err := newSealer(bytes.Repeat([]byte{7}, keyBytes))
	must(t, err)
	equal(t, s.seal("13800000000"), "enc1:e742e726596148d5ae6b59c5a4d3c19cf9c0d32dc99d9ebcc71234cd4d93b4a29e6c72e941e8ad")
}
