package phrase

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// Offers reports whether there are fields for all of a kind's slots.
func (all Fields) Offers(k *Kind) bool {
	return !slices.ContainsFunc(k.slots, func(s Slot) bool {
		return s.IsField() && !slices.ContainsFunc(all, func(f Field) bool { return f.Fits(s) })
	})
}

// Write spells a phrase. A blank that is missing, or that does not suit its slot, gets a likely value.
// The text that it had before is what an expression starts with.
func (all Fields) Write(kinds []*Kind, v Values, before string) string {
	k := KindOf(kinds, v)
	first := all.choose(k.Slot("a"), v.Get("a"), Field{})
	return slotMark.ReplaceAllStringFunc(k.form, func(mark string) string {
		slot := k.Slot(slotMark.FindStringSubmatch(mark)[1])
		value := v.Get(slot.Name)
		if _, given := v[slot.Name]; !given {
			value = usual[slot.Name]
		}
		switch slot.Type {
		case "test", "filter":
			earlier := before
			if _, test, ok := strings.Cut(before, " when "); ok && slot.Type == "test" {
				earlier = test
			}
			return cmp.Or(all.Write(Tests, v.Test(), earlier), "true")
		case "code":
			if v["code"] == nil {
				return before
			}
			return strings.TrimSpace(value)
		case "fields", "numbers":
			var names []string
			for _, name := range v[slot.Name] {
				if f, ok := all.find(name); ok && !slices.Contains(names, f.String()) {
					names = append(names, f.String())
				}
			}
			return cmp.Or(strings.Join(names, ", "), all.choose(slot, "", Field{}).String())
		case "field", "text", "number", "day":
			f := first
			if slot.Name != "a" {
				f = all.choose(slot, value, first)
			}
			if slot.Type == "day" && f.Type == "timestamp" {
				return "date(" + f.String() + ")"
			}
			return f.String()
		case "name":
			return Field{Name: cmp.Or(strings.TrimSpace(value), usual[slot.Name])}.String()
		case "prefix":
			return strings.ReplaceAll(strings.ReplaceAll(value, `\`, ""), "'", "''")
		case "value":
			if value = strings.TrimSpace(value); first.isNumber() && (value == "" || isNumber(value)) {
				return cmp.Or(value, "0")
			}
			fallthrough
		case "string":
			return "'" + strings.ReplaceAll(value, "'", "''") + "'"
		}
		if fits, _ := regexp.MatchString("^(?:"+shapes[slot.Type]+")$", strings.TrimSpace(value)); !fits {
			value = usual[slot.Name]
		}
		return strings.TrimSpace(value)
	})
}

// choose returns the named field if it fits, or else the one that goes best with a partner, which may be none.
func (all Fields) choose(slot Slot, name string, partner Field) Field {
	if f, ok := all.find(name); ok && f.Fits(slot) {
		return f
	}
	best, most := Field{Name: "field"}, 0
	for _, f := range all {
		score := 1
		if partner.Name == "" && f.Type == "text" || partner.Name != "" && f.Type == partner.Type {
			score++
		}
		if partner.Side != "" && f.Side != partner.Side {
			if score += 4; f.Name == partner.Name {
				score += 2
			}
		}
		if f.Fits(slot) && f != partner && score > most {
			best, most = f, score
		}
	}
	if most == 0 && partner.Name != "" && partner.Fits(slot) {
		return partner
	}
	return best
}

var (
	token = regexp.MustCompile(`(?i:\bas\s+\w+)|:+\s*\w+|(?i:\b(?:date|timestamp|interval)\s*)?` + stringShape + `|[0-9][\w.]*|(` + nameShape + `)(?:\.(` + nameShape + `))?(\s*\()?`)
	verb  = regexp.MustCompile(`^\s*(?i:set|drop|keep|optional|sum|dedupe)\s`)
)

// Rename returns an expression, or a rule if it starts as one, with each field that it names put through a change.
// A field without its side has a Side of "". Strings, functions and the spelling of the rest are left alone.
func Rename(text string, isRule bool, change func(Field) Field) string {
	head := ""
	if isRule {
		head = verb.FindString(text)
	}
	return head + token.ReplaceAllStringFunc(text[len(head):], func(found string) string {
		if m := token.FindStringSubmatch(found); m[1] == "" || m[3] != "" {
			return found
		}
		if f, ok := Fields(nil).find(found); ok && change(f) != f {
			return change(f).String()
		}
		return found
	})
}
