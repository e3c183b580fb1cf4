package draft

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/cell"
	"github.com/tieout/tieout/internal/format/reader"
	"github.com/tieout/tieout/summary"
)

const (
	settingEncoding  = "encoding"
	settingDateOrder = "date_order"
	settingDecimal   = "decimal"
)

// Answers are settings that an input does not show by itself.
type Answers struct {
	Encoding  string `json:"encoding,omitempty" doc:"Of a text that is not UTF-8, such as gb18030"`
	DateOrder string `json:"date_order,omitempty" enum:"dmy,mdy,ymd"`
	Decimal   string `json:"decimal,omitempty" doc:"The decimal mark: a point or a comma"`
}

// Question asks for one of the Answers.
type Question struct {
	Input   int      `json:"input" doc:"0 or 1"`
	Setting string   `json:"setting" enum:"encoding,date_order,decimal"`
	Column  string   `json:"column,omitempty"`
	Example string   `json:"example,omitempty" doc:"A value of the column that can be read in several ways"`
	Options []Option `json:"options"`
}

// Option is a possible answer.
type Option struct {
	Value string `json:"value"`
	Reads string `json:"reads" doc:"What a piece of the input then says"`
}

func (a Answers) options() format.Options {
	o := format.Options{Encoding: a.Encoding, DateOrder: a.DateOrder}
	if a.Decimal != "" {
		o.DecimalMark = a.Decimal[0]
	}
	return o
}

func (r Request) check() error {
	if _, err := column.ParseDate(r.Date); r.Date != "" && err != nil {
		return &fault.Error{Problem: fault.Quote(r.Date) + " is not a date", Mend: "write year, month and day, as in 2026-11-30"}
	}
	for _, a := range []Answers{{Encoding: r.Encoding}, r.Answers[0], r.Answers[1]} {
		if _, problem, mend := format.CheckOptions(a.options()); problem != "" {
			return &fault.Error{Problem: problem, Mend: mend}
		}
	}
	return nil
}

// misread is the fault of a text in another encoding, and how it reads in the usual ones.
type misread struct {
	fault   *fault.Error
	options []Option
}

func (m *misread) Error() string { return m.fault.Error() }
func (m *misread) Unwrap() error { return m.fault }

var usualEncodings = []string{"gb18030", "big5", "shift_jis", "euc-kr", "windows-1252", "windows-1250", "windows-1251"}

// readings spells the first cells that are not UTF-8 in each encoding that can read them, for a person to choose from.
func readings(in format.Input) (options []Option) {
	const shown, tested = 3, 200
	in.Options.Encoding = "x-user-defined" // it has a character for every byte, so the bytes can be had back
	bytewise, _ := format.EncodingNamed(in.Options.Encoding)
	sample, _ := reader.Peek(in) // without rows there is nothing to offer
	var odd []string
	for _, row := range sample.Rows {
		for _, text := range row.Cells {
			if len(odd) == tested {
				break
			}
			if text, _ = bytewise.NewEncoder().String(text); !utf8.ValidString(text) && !slices.Contains(odd, text) {
				odd = append(odd, text)
			}
		}
	}
	for _, name := range usualEncodings {
		encoding, _ := format.EncodingNamed(name)
		text, err := encoding.NewDecoder().String(strings.Join(odd, "\n"))
		if cells := strings.Split(text, "\n"); err == nil && !strings.ContainsRune(text, utf8.RuneError) {
			options = append(options, Option{name, fault.Shorten(strings.Join(cells[:min(len(cells), shown)], ", "), 90)})
		}
	}
	return options
}

// doubts asks about the columns that stayed text because they can be read two ways, once for each input and setting.
func (d *drafter) doubts() (questions []Question) {
	for i, s := range d.sides {
		for _, setting := range []string{settingDateOrder, settingDecimal} {
			if c := first(s.columns, func(c *profile) bool { return c.doubt == setting }); c != nil {
				if q := c.question(i); q.Options != nil {
					questions = append(questions, q)
				}
			}
		}
	}
	return questions
}

// question takes the first value whose readings differ.
func (c *profile) question(input int) Question {
	q := Question{Input: input, Setting: c.doubt, Column: c.label()}
	for _, text := range c.values {
		var options []Option
		offer := func(answer string, p cell.Parser) {
			if x, problem := p.Parse(text); problem == nil {
				var v column.Vector
				v.Reset(p.Type, 1)
				v.SetNumber(0, x)
				reads := string(v.Append(nil, 0))
				if p.Type.IsNumber() {
					reads = strings.TrimSuffix(reads, ".000")
				}
				options = append(options, Option{answer, reads})
			}
		}
		if text != "" && c.doubt == settingDecimal {
			offer(".", cell.Parser{Type: column.DecimalType(3), Mark: '.', CR: 1})
			offer(",", cell.Parser{Type: column.DecimalType(3), Mark: ',', CR: 1})
		} else if text != "" {
			for _, name := range []string{"dmy", "mdy", "ymd"} {
				order, _ := cell.OrderNamed(name)
				offer(name, cell.Parser{Type: column.Type{Kind: column.Date}, Order: order})
			}
		}
		if len(options) > 1 && q.Options == nil {
			q.Example, q.Options = text, options
		}
		if slices.ContainsFunc(options, func(o Option) bool { return o.Reads != options[0].Reads }) {
			q.Example, q.Options = text, options
			break
		}
	}
	return q
}

// everyDay puts {date} in a path where it has the draft's date.
func (d *drafter) everyDay(path string) string {
	if d.Date == "" {
		return path
	}
	return strings.NewReplacer(d.Date, "{date}", strings.ReplaceAll(d.Date, "-", ""), "{date:%Y%m%d}").Replace(path)
}

func (s *side) setHabits(a Answers, note string) {
	for _, given := range []setting{{settingDateOrder, a.DateOrder, note}, {settingDecimal, a.Decimal, note}} {
		if given.value != "" && !slices.ContainsFunc(s.settings, func(has setting) bool { return has.key == given.key }) {
			s.settings = append(s.settings, given)
		}
	}
}

// keepHabits writes down what all of a side's columns showed alike. The 30th shows a file's date order, and the 1st will not.
func (d *drafter) keepHabits(result *summary.Summary) {
	for _, s := range d.sides {
		if d.Date == "" || !s.hasRows {
			continue
		}
		var orders, marks []string
		for _, in := range result.Sides[s.name].Inputs {
			for _, seen := range in.Detected {
				orders, marks = append(orders, seen.DateOrder), append(marks, seen.Decimal)
			}
		}
		s.setHabits(Answers{DateOrder: sole(orders), Decimal: sole(marks)}, "as the first day's file showed")
	}
}

// sole returns the one value that is not empty, if there is only one.
func sole(values []string) string {
	one := cmp.Or(values...)
	if slices.ContainsFunc(values, func(v string) bool { return v != "" && v != one }) {
		return ""
	}
	return one
}
