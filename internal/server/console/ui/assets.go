package ui

import (
	"io/fs"
	"net/http"
	"path"
	"strconv"

	"github.com/klauspost/compress/gzhttp"
	"github.com/zeebo/xxh3"
)

// ServeAssets serves each section's at /assets/NAME/, and the libraries at /assets/third_party/.
func ServeAssets(mux *http.ServeMux, sections []*Section) {
	serveFolder(mux, "third_party", files, "third_party")
	for _, s := range sections {
		serveFolder(mux, s.Name, s.Files, "assets")
	}
}

func serveFolder(mux *http.ServeMux, name string, in fs.FS, folder string) {
	entries, _ := fs.ReadDir(in, folder) // a section need have none
	for _, entry := range entries {
		file := path.Join(folder, entry.Name())
		content, _ := fs.ReadFile(in, file) // it is in the binary
		tag := `W/"` + strconv.FormatUint(xxh3.Hash(content), 36) + `"`
		mux.Handle("GET /assets/"+name+"/"+entry.Name(), gzhttp.GzipHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("ETag", tag)
			w.Header().Set("Cache-Control", "no-cache")
			http.ServeFileFS(w, r, in, file)
		})))
	}
}
