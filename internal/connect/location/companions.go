package location

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format/stored"
)

// companion returns the path of a file's marker or checksum. For bill.csv, the
// name .ok gives bill.csv.ok, *.ok gives bill.ok, and any other is a file in its folder.
func (s *server) companion(name, of string) string {
	if _, isWeb := s.store.(*web); isWeb && strings.Contains(of, "?") {
		of, query, _ := strings.Cut(of, "?")
		return s.companion(name, of) + "?" + query
	}
	switch {
	case strings.HasPrefix(name, "*"):
		return strings.TrimSuffix(of, path.Ext(of)) + name[1:]
	case isSuffix(name):
		return of + name
	}
	return path.Join(path.Dir(of), name)
}

func isSuffix(name string) bool { return strings.HasPrefix(name, ".") && !strings.Contains(name, "/") }

// isCompanion keeps a glob from taking markers for data.
func isCompanion(name, p string) bool {
	if strings.HasPrefix(name, "*") || isSuffix(name) {
		return strings.HasSuffix(p, strings.TrimPrefix(name, "*"))
	}
	return name != "" && path.Base(p) == name
}

func (t target) awaitCompanions(ctx context.Context, r *Request, items []*Item) error {
	seen := map[string]bool{}
	for _, item := range items {
		for _, c := range [][2]string{{"marker", r.Marker}, {"checksum file", r.Checksum}} {
			p := t.companion(c[1], item.path)
			if c[1] == "" || seen[p] {
				continue
			}
			seen[p] = true
			if _, err := t.stat(ctx, p); isMissing(err) {
				return &fault.Error{
					Place: r.Place, Cause: fs.ErrNotExist, Mend: "run again once it has arrived, or allow time for it with wait: on this side",
					Problem: fmt.Sprintf("%s is there, but its %s %s is not", fault.Quote(item.Name), c[0], fault.Quote(t.name(p))),
				}
			} else if err != nil {
				return t.explain(r.Place, "cannot open "+fault.Quote(t.name(p)), err)
			}
		}
	}
	return nil
}

var (
	hexWord = regexp.MustCompile(`\b(?:[[:xdigit:]]{128}|[[:xdigit:]]{64}|[[:xdigit:]]{40}|[[:xdigit:]]{32})\b`)
	hashes  = map[int]func() hash.Hash{md5.Size: md5.New, sha1.Size: sha1.New, sha256.Size: sha256.New, sha512.Size: sha512.New}
)

// statedSum finds a file's checksum: on the line that names the file, or else the only one.
func statedSum(text, name string) []byte {
	var all []string
	name = strings.ToValidUTF8(name, "\ufffd")
	named := regexp.MustCompile(`(^|[\s*(/\\",;|])` + regexp.QuoteMeta(name) + `($|[\s)":,;|=])`)
	for line := range strings.Lines(text) {
		if !strings.Contains(line, name) || !named.MatchString(line) {
			continue
		}
		if sum := hexWord.FindString(named.ReplaceAllString(line, " ")); sum != "" {
			all = []string{sum}
			break
		}
	}
	if all == nil {
		for line := range strings.Lines(text) {
			if sum := hexWord.FindString(named.ReplaceAllString(line, " ")); sum != "" && len(all) < 2 {
				all = append(all, sum)
			} else if sum != "" {
				break
			}
		}
	}
	if len(all) != 1 {
		return nil
	}
	sum, _ := hex.DecodeString(all[0])
	return sum
}

func (i *Item) verify(ctx context.Context, content io.ReaderAt) error {
	raw, err := i.Companion(ctx, i.request.Checksum, "checksum file")
	if err != nil {
		return err
	}
	text, _ := io.ReadAll(stored.Text(bytes.NewReader(raw), "")) // decoding never fails
	return i.HoldTo(content, i.request.Checksum, string(text))
}

// HoldTo checks the file's content against the text of its checksum file.
func (i *Item) HoldTo(content io.ReaderAt, companion, text string) error {
	at, name := fault.Place{File: i.Name}, fault.Quote(path.Base(i.Beside(companion)))
	stated := statedSum(text, i.Base())
	if stated == nil || i.IsPipe {
		return &fault.Error{Place: at, Problem: name + " gives no MD5, SHA-1, SHA-256 or SHA-512 that this file can be held to", Mend: "check checksum: on this side"}
	}
	h := hashes[len(stated)]()
	if _, err := io.Copy(h, io.NewSectionReader(content, 0, i.Size)); err != nil {
		return stored.Explain(i.Name, err)
	}
	if actual := h.Sum(nil); !bytes.Equal(actual, stated) {
		return &fault.Error{
			Place: at, Problem: fmt.Sprintf("its checksum is %x, but %s says %x", actual, name, stated),
			Mend: "it is cut off or altered, so ask for the file again",
		}
	}
	return nil
}

var numberedPart = regexp.MustCompile(`(?i)^(.*\.(?:part)?)(0\d\d+|\d\d\d)((?:\.[a-z][a-z0-9]*)*)$`)

// RefuseGaps stops a side that lacks one of a run of parts, such as bill.002 among bill.001 and bill.003.
func RefuseGaps(items []*Item) error {
	type series struct {
		before, after string
		digits        int
	}
	var order []series
	numbers, first := map[series][]int{}, map[series]*Item{}
	for _, item := range items {
		if m := numberedPart.FindStringSubmatch(item.Name); m != nil && !item.request.AnyParts {
			s := series{m[1], m[3], len(m[2])}
			if first[s] == nil {
				first[s], order = item, append(order, s)
			}
			n, _ := strconv.Atoi(m[2])
			numbers[s] = append(numbers[s], n)
		}
	}
	for _, s := range order {
		found, r := slices.Compact(slices.Sorted(slices.Values(numbers[s]))), first[s].request
		// Higher numbers are likelier to be branches or days, and a lone file that was named is what was wanted.
		if found[0] >= 100 || len(found) == 1 && !hasWildcards(r.Path) {
			continue
		}
		for i, n := range found {
			if expected := i + min(found[0], 1); n != expected {
				part := func(n int) string { return fault.Quote(fmt.Sprintf("%s%0*d%s", s.before, s.digits, n, s.after)) }
				return &fault.Error{
					Place: r.Place, Problem: fmt.Sprintf("the part %s is missing, though %s is there", part(expected), part(n)),
					Mend: "run again once it has arrived; if the numbers are not those of parts, set parts: any on this side",
				}
			}
		}
	}
	return nil
}
