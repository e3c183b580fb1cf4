package provider

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/statement"
	"github.com/tieout/tieout/internal/format/stored"
)

var unionPay = &statement.Format{
	Name: "unionpay", Encoding: "gb18030", Parse: parseUnionPay,
	Member:  func(name string) bool { return strings.Contains(name, "ZM_") },
	Columns: own("time:timestamp type query_id original_query_id trace_no card settled:money sub_merchant sub_merchant_name"),
}

// zmWidths are the bytes of a record's fields, up to the reserved tail. A space follows each.
var zmWidths = [...]int{3, 11, 11, 6, 10, 19, 12, 4, 2, 21, 2, 32, 2, 6, 10, 13, 13, 4, 15, 2, 2, 6, 2, 4, 32, 1, 21, 15, 1, 15, 32, 13, 13}

const zmRecord = 607

// The fields that are read, by their numbers in UnionPay's layout.
const (
	zmTrace, zmTime, zmCard, zmAmount, zmQuery, zmOrder = 4, 5, 6, 7, 10, 12
	zmFee, zmSettled, zmType, zmOriginal, zmMerchant    = 16, 17, 20, 27, 28
	zmSubMerchant, zmSubName, zmCleared                 = 30, 31, 33
)

var zmFileDate = regexp.MustCompile(`(?:INN|(?:^|\D)20)(\d{6})`)

// zmFields slices a record, and reports whether its fields are where they should be.
func zmFields(record string) (fields [len(zmWidths) + 1]string, ok bool) {
	for i, size := range zmWidths {
		if len(record) < size || len(record) > size && record[size] != ' ' {
			return fields, false
		}
		fields[i+1], record = strings.TrimSpace(record[:size]), record[min(size+1, len(record)):]
	}
	return fields, true
}

// zmMoney reads fen, after C if they go to the merchant or D if they come from it.
func zmMoney(text string) (statement.Money, bool) {
	amount, err := statement.ParseMinor(cmp.Or(strings.TrimLeft(text, "CD"), "0"), 2)
	if strings.HasPrefix(text, "D") {
		amount = amount.Neg()
	}
	return amount, err == nil && !strings.ContainsAny(text, ".+-")
}

func parseUnionPay(in *statement.Input, out statement.Output) error {
	content, err := in.Bytes()
	if err != nil {
		return err
	}
	var filed time.Time
	if m := zmFileDate.FindStringSubmatch(in.Name); m != nil {
		filed, _ = statement.ShortDate(m[1])
	}
	encoding, _ := format.EncodingNamed(cmp.Or(in.Options.Encoding, "gb18030"))
	decode := func(bytes string) string {
		text, _ := encoding.NewDecoder().String(bytes) // what it cannot read becomes U+FFFD, which is refused
		return text
	}
	lines, records := stored.NewLines(content), 0
	for lines.Scan() {
		record := strings.TrimPrefix(lines.Text(), "\ufeff")
		if strings.Trim(record, " \t\x1a") == "" {
			continue
		}
		fields, ok := zmFields(record)
		switch records++; {
		case !ok && records == 1:
			return in.IsNot("a UnionPay ZM file, whose records have 607 bytes")
		case !lines.Ended && len(record) < zmRecord:
			return statement.CutOff(lines.Number, "the rest of its last record")
		case !ok:
			err = out.Bad(statement.Unreadable(lines.Number, "the record", decode(record), "does not have its fields at ZM's offsets", decode(record)))
		default:
			for _, text := range []int{zmOrder, zmSubName} {
				fields[text] = decode(fields[text])
			}
			err = zmRow(out, lines.Number, fields[:], filed, func() string { return decode(record) })
		}
		if err != nil {
			return err
		}
	}
	switch {
	case lines.Err() != nil || records > 0:
		return lines.Err()
	case !strings.Contains(in.Name, "ZM_"):
		return in.IsNot("a UnionPay ZM file")
	}
	out.Warn(statement.Fault(0, "check that it arrived whole", "the file is empty, and has no trailer to show that the day was"))
	return nil
}

func zmRow(out statement.Output, line int64, f []string, filed time.Time, record func() string) error {
	var amounts [zmCleared + 1]statement.Money
	for _, field := range []int{zmAmount, zmFee, zmSettled, zmCleared} {
		var ok bool
		if amounts[field], ok = zmMoney(f[field]); !ok || f[zmAmount] == "" {
			return out.Bad(statement.Unreadable(line, "the amount", f[field], "is not a number of fen", record()))
		}
	}
	if filed.IsZero() {
		// A query id has the date after its first two digits.
		if at := strings.Index(f[zmQuery], f[zmTime][:min(4, len(f[zmTime]))]); at >= 2 {
			filed, _ = statement.ShortDate(f[zmQuery][at-2 : min(at+4, len(f[zmQuery]))])
		}
	}
	if filed.IsZero() {
		return statement.Fault(line, "keep the name that UnionPay gave the file, such as INN26013188ZM_777290058110048",
			"the records have no year, and the file's name has no date")
	}
	clock, err := time.Parse("0102150405", f[zmTime])
	day, ok := statement.Nearest(clock.Format("0102"), filed)
	if err != nil || !ok {
		return out.Bad(statement.Unreadable(line, "the time", f[zmTime], "is not MMDDhhmmss", record()))
	}
	amount, fee, settled := amounts[zmAmount], amounts[zmFee], cmp.Or(amounts[zmSettled], amounts[zmCleared])
	explains := func(amount statement.Money) bool { return settled == amount || settled == amount.Add(fee) }
	switch {
	case explains(amount):
	case explains(amount.Neg()):
		amount = amount.Neg()
	case settled.Sign() == 0:
		out.Skip(line, "a record that settles nothing")
		return nil
	default:
		if settled.Sign() < 0 {
			amount = amount.Neg()
		}
		out.Warn(statement.Fault(line, "check the record", "the record settles %v, but its amount is %v and its fee %v", settled, amount, fee))
	}
	at := day.Format(time.DateOnly) + clock.Format("T15:04:05") + "+08:00"
	return out.Row(&statement.Row{
		Line: line, Date: at, Amount: amount, Fee: fee, Currency: "CNY", Reference: f[zmOrder], Account: f[zmMerchant],
		Own: []string{at, f[zmType], f[zmQuery], f[zmOriginal], f[zmTrace], f[zmCard], settled.String(), f[zmSubMerchant], f[zmSubName]},
	})
}
