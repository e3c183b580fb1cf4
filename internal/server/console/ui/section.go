// Package ui is what the console's pages are made of: the frame, the parts, and the two languages.
//
// A page only reads, through the operations of the API. Whatever changes something is a form that the browser
// sends to the API itself, so the console can do nothing that a program cannot.
package ui

import (
	"bytes"
	"cmp"
	"io/fs"
	"net/http"

	g "maragu.dev/gomponents"

	"github.com/tieout/tieout/internal/server/api"
)

// Section is some pages that belong together.
type Section struct {
	Name string
	// Files has zh.json, with the Chinese for its words, and perhaps a folder assets, served at /assets/NAME/.
	// Its pages load NAME.css and NAME.js from there, if they exist.
	Files fs.FS
	Pages []api.Endpoint
	// Whole are those of them that are no parts.
	Whole []api.Endpoint

	chinese map[string]string
}

// Where is a page's route.
type Where struct {
	// Method is GET if "". A page that takes a POST, as a preview does, changes nothing all the same.
	Method, Path string
	Needs        api.Need
	// Nav is the entry of the side bar that it is under.
	Nav Nav
}

// Page adds a whole page to a section. Show sets the view's Title, and returns what goes in the frame.
// Take numbers as strings or let them be 0, since a bad one is refused in JSON.
func Page[In any](s *Section, at Where, show func(*View, *In) (g.Node, error)) *api.Stream[In] {
	page := Part(s, at, func(v *View, in *In) (g.Node, error) {
		content, err := show(v, in)
		if err != nil || content == nil {
			return nil, err
		}
		return v.frame(content)
	})
	s.Whole = append(s.Whole, page)
	return page
}

// Part adds a piece of a page, for htmx to fetch. If show returns nil, it has answered by itself.
func Part[In any](s *Section, at Where, show func(*View, *In) (g.Node, error)) *api.Stream[In] {
	page := &api.Stream[In]{Route: api.Route{Method: at.Method, Path: at.Path, Needs: at.Needs, ReadOnly: true}}
	page.Refuse = func(c *api.Call, p *api.Problem) { newView(c, s, at.Nav).refuse(p) }
	page.ID = page.Verb() + " " + page.Pattern()
	page.Serve = func(c *api.Call, in *In) error {
		v := newView(c, s, at.Nav)
		node, err := show(v, in)
		if err != nil || node == nil {
			return err
		}
		return v.send(node)
	}
	s.Pages = append(s.Pages, page)
	return page
}

func (v *View) send(node g.Node) error {
	var whole bytes.Buffer
	if err := node.Render(&whole); err != nil {
		return err
	}
	v.Writer.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.Writer.WriteHeader(cmp.Or(v.Status, http.StatusOK))
	_, err := whole.WriteTo(v.Writer)
	return err
}
