package workspace

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/flow/task"
)

// protector has all that says what one person sees of sensitive columns.
type protector struct {
	*access.Spread
	rights access.Rights
	// sealer is nil if the workspace has no key. The key is not read until a value needs it.
	sealer func() (*sealer, error)
}

func (g *guard) protector(tx *books.Tx) (p *protector, err error) {
	p = new(protector)
	if p.Spread, err = access.SpreadIn(tx, string(g.environment)); err != nil || len(p.Reached) == 0 {
		return p, err
	}
	if p.rights, err = access.RightsOf(tx, g.principal, string(g.environment)); err != nil {
		return nil, err
	}
	key, err := keyOf(tx)
	if key.File != "" {
		p.sealer = sync.OnceValues(key.load)
	}
	return p, err
}

func (p *protector) reveal(stored string) (string, error) {
	if p.sealer == nil || !strings.HasPrefix(stored, sealedPrefix) {
		return stored, nil
	}
	s, err := p.sealer()
	if err != nil {
		return "", err
	}
	return s.reveal(stored)
}

func mask(string) (string, error) { return access.Mask, nil }

// textlessType matches the types that cannot hold an encrypted value.
var textlessType = regexp.MustCompile(`(?i)^(u?(tiny|small|medium|big|huge)?int(eger|\d)?|decimal|numeric|float\d?|double|real|bool(ean)?|date(time)?|timestamp\w*)\b`)

// textless returns the columns that were last published with such a type, as a count is.
func (g *guard) textless(tx *books.Tx, thing string) (names []string, err error) {
	entries, err := readCatalog(tx, g.environment, strings.TrimPrefix(thing, access.TablePrefix))
	for _, entry := range entries {
		for _, c := range entry.Columns {
			if textlessType.MatchString(c.Type) {
				names = append(names, access.Fold(c.Name))
			}
		}
	}
	return names, err
}

// Protection has task.AllColumns too, beside those that the catalogue knows, if any column may be sensitive.
func (g *guard) Protection(ctx context.Context, t task.Table) (map[string]task.Protection, error) {
	var p *protector
	var names, textless []string
	thing := nameOf(t)
	if err := g.session.Read(ctx, "workspace.protection", func(tx *books.Tx) (err error) {
		if p, err = g.protector(tx); err != nil {
			return err
		}
		if len(p.At(thing)) > 0 {
			if textless, err = g.textless(tx, thing); err != nil {
				return err
			}
		}
		if names = slices.Collect(maps.Keys(p.At(thing))); slices.Contains(names, access.AnyColumn) {
			known, err := knownColumns(tx, thing)
			names = append(names, known...)
			return err
		}
		return nil
	}); err != nil {
		return nil, err
	}
	protections := map[string]task.Protection{}
	for _, name := range names {
		column := access.Column{Thing: thing, Name: name}
		marks, one := p.Of(column), task.Protection{Show: mask}
		if marks == nil {
			continue
		} else if p.rights.Sees(marks) {
			one.Show = p.reveal
		}
		one.Sealed = !slices.Contains(textless, name) && slices.ContainsFunc(marks, func(m access.Mark) bool { return m.As == access.Encrypted })
		if slices.ContainsFunc(marks, func(m access.Mark) bool {
			return m.As == access.Encrypted && m.Name == name && access.MayBeOne(m.Thing, thing)
		}) {
			s, err := p.sealer()
			if err != nil {
				return nil, err
			}
			one.Seal, one.Sealed = s.seal, true
		}
		protections[name] = one
	}
	return protections, nil
}
