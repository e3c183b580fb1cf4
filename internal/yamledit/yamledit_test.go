package yamledit

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
)

func TestEdits(t *testing.T) {
	for _, c := range []struct{ text, edits, want string }{
		{"a:   1 # one\n\nb: 'x'\n", `{"op":"set","path":["a"],"value":2},{"op":"set","path":["b"],"value":"it's"}`, "a:   2 # one\n\nb: 'it''s'\n"},
		{"\ufeff名: 值 # 注\r\n", `{"op":"set","path":["名"],"value":"新"},{"op":"set","path":["b","c",0],"value":"x y"}`, "\ufeff名: 新 # 注\r\nb:\r\n  c:\r\n    - x y\r\n"},
		{"# only\n", `{"op":"set","path":["a"],"value":"007"}`, "# only\na: \"007\"\n"},
		{"a: 1\nc: 3", `{"op":"set","path":["b"],"value":"#2","after":"a"}`, "a: 1\nb: \"#2\"\nc: 3"},
		{"f: text # why\n", `{"op":"set","path":["f"],"value":{"type":"date","column":"A, B"}}`, "f: {type: date, column: \"A, B\"} # why\n"},
		{"w: a = b # c\nz: 1\n", `{"op":"insert","path":["w",-1],"value":"c = d"}`, "w:\n  - a = b # c\n  - c = d\nz: 1\n"},
		{"m:\n  n: x # c\n  w: y\n", `{"op":"set","path":["m",0,"w"],"value":"z"},{"op":"insert","path":["m",0],"value":{"n":"q"}}`, "m:\n  - n: q\n  - n: x # c\n    w: z\n"},
		{"l:\n  # A\n  - a\n\n  # B\n  - b # bb\n", `{"op":"move","path":["l",1],"to":0}`, "l:\n  # B\n  - b # bb\n\n  # A\n  - a\n"},
		{"l: # L\n  # A\n  - a\nz: 1\n", `{"op":"delete","path":["l",0]},{"op":"delete","path":["y"]}`, "l: [] # L\n  # A\nz: 1\n"},
		{"- a: 1\n  b: 2\n", `{"op":"delete","path":[0,"a"]},{"op":"rename","path":[0,"b"],"key":"c: d"}`, "- \"c: d\": 2\n"},
		{"l: [a, b, c]\n", `{"op":"delete","path":["l",2]},{"op":"delete","path":["l",0]},{"op":"insert","path":["l",0],"value":"x"}`, "l: [x, b]\n"},
		{"q: | # sql\n  select 1\n  # not a comment\n\nz: 1\n", `{"op":"set","path":["q"],"value":"select 2\n\nfrom t\n"}`, "q: | # sql\n  select 2\n\n  from t\n\nz: 1\n"},
		{"l:\n- a # A\n- b # B\n- c # C\n", `{"op":"set","path":["l"],"value":["a","c"]}`, "l:\n- a # A\n- c # C\n"},
		{"a: &x {k: 1}\nb: *x\nc: 1\n", `{"op":"set","path":["c"],"value":2}`, "a: &x {k: 1}\nb: *x\nc: 2\n"},
		{"a: &x {k: 1}\nb: *x\n", `{"op":"set","path":["a","k"],"value":2}`, "!anchor"},
		{"a: &x {k: 1}\nb: {<<: *x}\n", `{"op":"delete","path":["b","k"]}`, "!anchor"},
		{"a: 1\nb: 2\n", `{"op":"rename","path":["a"],"key":"b"}`, "!already a key"},
		{"a: [1]\n", `{"op":"set","path":["a",5],"value":1}`, "!no such entry"},
		{"a: [1\n", `{"op":"delete","path":["a"]}`, "!not valid YAML"},
	} {
		var edits []Edit
		if err := json.Unmarshal([]byte("["+c.edits+"]"), &edits); err != nil {
			t.Fatal(err)
		}
		got, err := Apply(c.text, edits)
		if problem, refused := strings.CutPrefix(c.want, "!"); refused {
			if err == nil || !strings.Contains(err.Error(), problem) {
				t.Errorf("%q with %s: %q, %v; want a refusal with %q", c.text, c.edits, got, err, problem)
			}
		} else if got != c.want {
			t.Errorf("%q with %s:\n got %q, %v\nwant %q", c.text, c.edits, got, err, c.want)
		}
	}
}

const sample = `# c1
name: "shop" # c2

sides:
  # c3
  店:
    from: [a.csv, 'b, c.csv']   # c4
    fields: {ref: text, paid: {type: decimal(2), column: 金额}}
    clean:
    - drop when a
      and b # c5
    # c6
    - when: x
      then:
        - - p
          - q
  bank:
    query: | # c7
      select 1

      from t
    show: [
      one, # c8
      two
    ]
    note: >-
      folded
      text
# c9
match:
  - {name: a, where: b}
  - name: c
    where: d
`

var awkward = []string{"x", "a b", "", " lead", "a: b", "a #b", "- x", "it's", `"q" = r`, "1", "null", "{date}.csv", "a, b", "two\nlines", "ends\n", "\n\n", "tab\t", "名", `\`, "*", "x:", "\u2028", "---"}

func randomValue(r *rand.Rand, depth int) any {
	switch kind := r.IntN(6); {
	case depth < 2 && kind == 0:
		list := []any{}
		for range r.IntN(3) {
			list = append(list, randomValue(r, depth+1))
		}
		return list
	case depth < 2 && kind == 1:
		mapping := map[string]any{}
		for range r.IntN(3) {
			mapping[awkward[r.IntN(len(awkward))]] = randomValue(r, depth+1)
		}
		return mapping
	}
	return awkward[r.IntN(len(awkward))]
}

// randomEdit picks an edit somewhere in a decoded value, and returns the value as it should be afterwards.
func randomEdit(r *rand.Rand, value any, edit *Edit) any {
	fresh := randomValue(r, 0)
	edit.Value, _ = json.Marshal(fresh)
	deeper, kind := r.IntN(4) > 0, r.IntN(3)
	switch v := value.(type) {
	case map[string]any:
		var keys []string
		for key := range v {
			keys = append(keys, key)
		}
		slices.Sort(keys)
		key, other := fmt.Sprint("k", r.Uint32()), awkward[r.IntN(len(awkward))]+fmt.Sprint(r.Uint32())
		if len(keys) == 0 || !deeper && kind == 0 {
			edit.Path, v[key] = append(edit.Path, key), fresh
			return v
		}
		key = keys[r.IntN(len(keys))]
		edit.Path = append(edit.Path, key)
		if deeper {
			v[key] = randomEdit(r, v[key], edit)
			return v
		}
		if edit.Op = Delete; kind == 1 {
			edit.Op, edit.Key, v[other] = Rename, other, v[key]
		}
		delete(v, key)
		return v
	case []any:
		if len(v) == 0 || !deeper && kind == 0 {
			i := r.IntN(len(v) + 1)
			edit.Op, edit.Path = Insert, append(edit.Path, i)
			return slices.Insert(v, i, fresh)
		}
		i := r.IntN(len(v))
		edit.Path = append(edit.Path, i)
		switch {
		case deeper && kind > 0:
			v[i] = randomEdit(r, v[i], edit)
		case deeper:
			v[i] = fresh
		case kind == 1:
			edit.Op, edit.To = Move, r.IntN(len(v))
			return moved(v, i, edit.To)
		default:
			edit.Op = Delete
			return slices.Delete(v, i, i+1)
		}
		return v
	}
	if kind == 0 {
		edit.Op, edit.Path = Insert, append(edit.Path, -1)
		return []any{value, fresh}
	}
	return fresh
}

func TestRandomEditsAgreeWithEditingTheDecodedValue(t *testing.T) {
	decode := func(text string) any {
		value := map[string]any{}
		if err := yaml.Unmarshal([]byte(text), &value); err != nil && strings.Contains(text, ":") {
			t.Fatalf("%v in\n%s", err, text)
		}
		return value
	}
	comments := regexp.MustCompile(`# c\d`)
	for seed := range uint64(300) {
		r, text := rand.New(rand.NewPCG(seed, 1)), sample
		if seed%2 == 1 {
			text = strings.ReplaceAll(text, "\n", "\r\n")
		}
		for range 8 {
			edit := Edit{Op: Set}
			want := randomEdit(r, decode(text), &edit)
			got, err := Apply(text, []Edit{edit})
			fail := func(why any) {
				t.Fatalf("seed %d: %v\n%s %q %s to %d\n%s\ngives\n%s", seed, why, edit.Op, edit.Path, edit.Value, edit.To, text, got)
			}
			if err != nil {
				fail(err)
			}
			if !reflect.DeepEqual(decode(got), want) {
				fail("the value is wrong")
			}
			removes := edit.Op == Delete || edit.Op == Set && len(edit.Path) > 1
			if !removes && len(comments.FindAllString(got, -1)) != len(comments.FindAllString(text, -1)) || !strings.HasPrefix(got, "# c1") {
				fail("a comment is lost")
			}
			if seed%2 == 1 && strings.Count(got, "\n") != strings.Count(got, "\r\n") {
				fail("line ends are mixed")
			}
			text = got
		}
	}
}
