//go:build integration

package sqlcopy

import (
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/stream/change"
)

func madeBeforehand(p *place) {
	p.sql("create table @ (note varchar(9) default 'mine', amount decimal(9,2) not null, id " +
		p.either("bigint generated always as identity", "bigint auto_increment") + " primary key, twice decimal(12,2) generated always as (amount * 2) stored)")
	s := trades(id, change.Column{Name: "Amount", Kind: change.Decimal}, change.Column{Name: "twice", Kind: change.Decimal}, text("added"))
	must(p.T, p.apply(row(s, "0", "1.500", "3", "a"), row(s, "7", "2", "4", "b")))
	p.sql("update @ set note = 'seen' where id = 7")
	must(p.T, p.apply(row(s, "7", "3", "6", "c")))
	p.expect("select concat_ws(' ', id, amount, twice, added, note) from @ order by id", "0 1.50 3.00 a mine; 7 3.00 6.00 c seen")
}

// misfits are values that a column would round, cut or refuse.
func misfits(p *place) {
	number := change.Column{Kind: change.Decimal}
	for _, c := range []struct {
		declared   string
		from       change.Column
		fits, does string
	}{
		{"decimal(5,2)", number, "1.250", "1.255"},
		{"decimal(5,2)", number, "999", "1000"},
		{"smallint", number, "2.0", "2.5"},
		{"smallint", id, "32767", "32768"},
		{"varchar(3)", text(""), "咖啡豆", "abc "},
		{"char(3)", text(""), "ab", "ab "},
		{"char(3)", change.Column{Kind: change.Text, Type: "bpchar"}, "ab   ", "abcd "},
		{p.either("real", "float"), change.Column{Kind: change.Float, Size: 64}, "0.5", "0.1"},
		{p.either("timestamp(0)", "datetime"), change.Column{Kind: change.Timestamp}, "2026-11-30 00:00:01", "2026-11-30 00:00:01.5"},
		{p.either("timestamptz(3)", "timestamp(3) null"), change.Column{Kind: change.Instant}, "2026-11-30T00:00:01.125Z", "2026-11-30T00:00:01.1255Z"},
		{p.either("interval(1)", "time(1)"), change.Column{Kind: change.Time}, "-838:59:58.5", "00:00:00.25"},
		{p.either("uuid", "enum('paid')"), text(""), p.either("123e4567-e89b-12d3-a456-426614174000", "paid"), "lost"},
		{p.either("numeric(5,-2)", "year"), id, "2000", "26"},
		{p.either("boolean", "bit(1)"), id, "1", "2"},
		{p.either("varchar(1)[]", "varchar(9) charset latin1"), text(""), p.either("{é}", "é"), "{😀😀}"},
	} {
		p.sql("drop table if exists @")
		p.sql("create table @ (id bigint primary key, v " + c.declared + ")")
		c.from.Name = "v"
		s := trades(id, c.from)
		var batch []change.Change
		for n := range 40 {
			batch = append(batch, row(s, strconv.Itoa(n), c.fits))
		}
		must(p.T, p.apply(batch[:3]...))
		batch[27] = row(s, "27", c.does)
		p.stops(`^table trades, row id=27(, column "v")?: `, batch...)
		p.expect("select count(*) from @", "3")
	}
}

func unfitTables(p *place) {
	s := trades(id, text("memo"))
	for definition, says := range map[string]string{
		"(id bigint, memo text)":                                  `told apart by \(id\)`,
		"(id bigint, day int, memo text, primary key (id, day))":  `told apart by \(id\)`,
		"(id bigint primary key, memo int)":                       `"memo" is int.*cannot hold values of kind text`,
		"(id bigint primary key, memo text, other int not null)":  `"other" must have a value`,
		"(id bigint primary key, memo text, check (memo <> 'x'))": `row id=1.*refuses it`,
		p.either("(id bigint primary key references @, memo text)", "(id bigint primary key, memo text) engine MyISAM"): "foreign key|no transactions",
	} {
		p.sql("drop table if exists @")
		p.sql("create table @ " + definition)
		p.stops(says, row(s, "1", "x"))
	}
	p.stops("_tieout_origin", row(trades(id, text("_tieout_origin")), "1", "x"))
	p.options.Spec.Into = "nowhere.{table}"
	p.stops("nowhere", row(s, "1", "x"))
}

// looseKeys has a table in which an upsert could meet a row that is not its own.
func looseKeys(p *place) {
	p.sql(p.either("create collation "+p.options.Capture.Name+".blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false)", "do 0"))
	p.sql("create table @ (code varchar(9) collate " + p.either(p.options.Capture.Name+".blind", "utf8mb4_general_ci") + " primary key, seat bigint unique)")
	s := trades(text("code"), change.Column{Name: "seat", Kind: change.Integer, Size: 64})
	must(p.T, p.apply(row(s, "a", "1"), row(s, "b", "2")))
	must(p.T, p.apply(row(s, "a", "2"), row(s, "b", "1"), gone(s, "B")))
	p.stops(`row code="A"`, row(s, "A", "3"))
	p.stops(`row code="c"`, row(s, "c", "1"))
	p.expect("select concat(code, seat) from @ order by code", "a2; b1")
	must(p.T, p.apply(gone(s, "a"), row(s, "A", "2")))
	p.expect("select concat(code, seat) from @ order by code", "A2; b1")
}

func widening(p *place) {
	shape := func(key, v change.Column) *change.Schema {
		key.Name, v.Name = "id", "v"
		return trades(key, v)
	}
	small := change.Column{Kind: change.Integer, Size: 8}
	must(p.T, p.apply(
		row(shape(small, small), "1", "-1"),
		row(shape(id, change.Column{Kind: change.Integer, Size: 64, Unsigned: true}), "5000000000", "18446744073709551615"),
	))
	must(p.T, p.apply(row(shape(small, change.Column{Kind: change.Decimal, Size: 3, Scale: 1}), "2", "0.5")))
	must(p.T, p.apply(row(shape(small, text("")), "3", "many"), row(shape(small, small), "4", "4")))
	p.expect("select v from @ order by id", "-1.0; 0.5; many; 4; 18446744073709551615.0")
	p.stops("cannot hold values of kind bytes", row(shape(small, change.Column{Kind: change.Bytes}), "5", "\xff"))

	p.sql("alter table @ add column vast decimal(65,0)")
	must(p.T, p.apply(row(trades(id, change.Column{Name: "vast", Kind: change.Decimal}), "6", strings.Repeat("9", 60))))
	p.expect("select vast from @ where id = 6", strings.Repeat("9", 60))
}

func droppedTable(p *place) {
	s := trades(id)
	must(p.T, p.apply(row(s, "1")))
	p.sql("drop table @")
	p.stops("it has gone.*--repair", row(s, "2"))
	must(p.T, p.claim().Repair(p.Context(), []change.Change{row(s, "1")}))
	must(p.T, p.apply(row(s, "1"), row(s, "2")))
	p.expect("select id from @ order by id", "1; 2")
}

// deletingByTheKey has another session hold a row, at which a delete that read the whole table would wait.
func deletingByTheKey(p *place) {
	s := change.NewSchema(change.Schema{Table: "trades", Columns: []change.Column{id}, Key: []int{0}, Namespaced: true})
	var rows []change.Change
	for n := range 5000 {
		rows = append(rows, row(s, strconv.Itoa(n)))
	}
	p.fill(rows)
	p.sql(p.either("analyze @", "analyze table @"))
	other, err := p.db.Begin()
	must(p.T, err)
	defer func() { _ = other.Rollback() }()
	_, err = other.Exec(p.spell("select 1 from @ where id = 4999 and _tieout_namespace = '' for update"))
	must(p.T, err)
	p.options.Spec.URL += p.either("", "?innodb_lock_wait_timeout=1")
	for _, n := range []int{1, 2, 3, 600} {
		for i := range n {
			rows[i].Op = change.Delete
		}
		must(p.T, p.apply(rows[:n]...))
		rows = rows[n:]
	}
	p.expect("select min(id) from @", "606")
}
