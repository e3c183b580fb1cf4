package workbench

import (
	"net/http"

	"github.com/tieout/tieout/internal/books/breaks"
	"github.com/tieout/tieout/internal/server/api"
)

// Views lists saved filters.
var Views = api.Define(api.Route{
	ID: "list-break-views", Path: "/break-views", Area: api.Breaks, Needs: api.Viewer, Summary: "List your saved views and the shared ones, of which there are at most 100 each",
}, func(c *api.Call, _ *api.None) (*breaks.Views, error) { return breaks.ListViews(c, c.Session) })

// ViewInput is a view to save.
type ViewInput struct{ Body breaks.View }

// ViewNameInput names a view.
type ViewNameInput struct {
	Name string `query:"name" required:"true"`
}

// The operations on one's own views, and on those of the whole workspace.
var (
	SaveView         = saving("save-break-view", "/break-views/own", api.Viewer, "Save a filter and an order for yourself, in place of any of that name", false)
	ShareView        = saving("share-break-view", "/break-views/shared", api.Operator|api.Approver, "Save a filter and an order for everybody, in place of any of that name", true)
	DeleteView       = deleting("delete-break-view", "/break-views/own", api.Viewer, "Delete a view of your own, and list the rest", false)
	DeleteSharedView = deleting("delete-shared-break-view", "/break-views/shared", api.Operator|api.Approver, "Delete a shared view, and list the rest", true)
)

func saving(id, path string, needs api.Need, summary string, shared bool) *api.Op[ViewInput, breaks.View] {
	r := api.Route{ID: id, Method: http.MethodPut, Path: path, Area: api.Breaks, Needs: needs, Summary: summary}
	return api.Define(r, func(c *api.Call, in *ViewInput) (*breaks.View, error) {
		in.Body.Shared = shared
		return breaks.SaveView(c, c.Session, in.Body)
	})
}

func deleting(id, path string, needs api.Need, summary string, shared bool) *api.Op[ViewNameInput, breaks.Views] {
	r := api.Route{ID: id, Method: http.MethodDelete, Path: path, Area: api.Breaks, Needs: needs, Summary: summary}
	return api.Define(r, func(c *api.Call, in *ViewNameInput) (*breaks.Views, error) {
		if err := breaks.DeleteView(c, c.Session, in.Name, shared); err != nil {
			return nil, err
		}
		return breaks.ListViews(c, c.Session)
	})
}
