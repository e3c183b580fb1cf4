package audit

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/access"
)

// The actions whose details have amounts of breaks or a record from quarantine, paths on the server, or a connection's address.
var (
	withValues    = []string{"breaks.match", "breaks.write_off", "close", "quarantine.replay"}
	withPaths     = []string{"workspace.set", "workspace.key", "flow.validate"}
	withAddresses = []string{"workspace.connection.save", "workspace.connection.remove"}
)

// cover takes out of details what the actor may not see.
type cover struct {
	veils   *access.Veils
	actions []string
	hides   map[string]bool // the amounts, by plan
}

func newCover(tx *books.Tx, paths bool) (*cover, error) {
	c := &cover{veils: access.NewVeils(tx), hides: map[string]bool{}}
	if !paths {
		c.actions = withPaths
	}
	standing, err := access.StandingOf(tx, tx.Actor)
	if err != nil {
		return nil, err
	}
	if !standing.Has("operator") && !standing.Has("developer") { // who may list the connections
		c.actions = slices.Concat(c.actions, withAddresses)
	}
	seesAll, err := c.veils.HidesNothing()
	if !seesAll {
		c.actions = slices.Concat(c.actions, withValues)
	}
	return c, err
}

func (c *cover) covers(action string) bool { return slices.Contains(c.actions, action) }

// mayCover is covers in SQL.
func (c *cover) mayCover() string { return "action IN ('" + strings.Join(c.actions, "', '") + "')" }

func (c *cover) apply(e *Shown) (err error) {
	if !json.Valid(e.Detail) { // someone has tampered with it, which a check will say
		e.Detail, e.Masked = json.RawMessage("null"), true
	}
	if !c.covers(e.Action) {
		return nil
	}
	var detail any
	decoder := json.NewDecoder(bytes.NewReader(e.Detail))
	decoder.UseNumber()
	if err := decoder.Decode(&detail); err != nil {
		return err
	}
	if slices.Contains(withAddresses, e.Action) {
		all, _ := detail.(map[string]any)
		detail, e.Masked = map[string]any{"environment": all["environment"], "url": access.Mask}, true
	} else if slices.Contains(withPaths, e.Action) {
		detail = withoutPaths(detail, &e.Masked)
	} else if err := c.maskValues(detail, false, &e.Masked); err != nil {
		return err
	}
	if e.Masked {
		e.Detail, err = json.Marshal(detail)
	}
	return err
}

// maskValues masks every record, since any masked column may be in one, and the amounts within whatever names a plan that hides them.
func (c *cover) maskValues(value any, hidden bool, masked *bool) (err error) {
	switch value := value.(type) {
	case []any:
		for i := 0; err == nil && i < len(value); i++ {
			err = c.maskValues(value[i], hidden, masked)
		}
	case map[string]any:
		plans, _ := value["plans"].([]any)
		if _, isClosing := value["closed"]; isClosing { // each of its parts names its own
			plans = nil
		}
		for _, plan := range append(slices.Clip(plans), value["plan"]) {
			if name, ok := plan.(string); ok && !hidden && err == nil {
				hidden, err = c.hidesAmounts(name)
			}
		}
		for key, inner := range value {
			if _, isText := inner.(string); isText && (key == "with" || key == "with_digest" || hidden && (key == "amount" || key == "difference")) {
				value[key], *masked = access.Mask, true
			} else if err == nil {
				err = c.maskValues(inner, hidden, masked)
			}
		}
	}
	return err
}

func (c *cover) hidesAmounts(plan string) (hides bool, err error) {
	hides, known := c.hides[plan]
	if !known {
		hides, err = c.veils.HidesAmounts(plan)
		c.hides[plan] = hides
	}
	return hides, err
}

// withoutPaths leaves only the last name of each absolute path.
func withoutPaths(value any, masked *bool) any {
	switch value := value.(type) {
	case string:
		if filepath.IsAbs(value) {
			*masked = true
			return access.Mask + "/" + filepath.Base(value)
		}
	case []any:
		for i := range value {
			value[i] = withoutPaths(value[i], masked)
		}
	case map[string]any:
		shown := map[string]any{}
		for key, inner := range value {
			shown[withoutPaths(key, masked).(string)] = withoutPaths(inner, masked)
		}
		return shown
	}
	return value
}
