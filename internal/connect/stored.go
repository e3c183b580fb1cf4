package connect

import (
	"maps"
	"net/url"
	"slices"
	"strings"
)

// Stored is a connection that was given to a server. Whoever gave it has no rights on the machine,
// so ${NAME} in it is plain text, and the files that it names are asked about as a plan's are.
type Stored struct {
	Name, URL string
	// Settings have the keys of the connections file. A list has an item to a line, and so has a mapping, as in "X-Key: 1".
	Settings map[string]string
	// Secrets returns more settings. It is called only when the connection is used.
	Secrets func() (map[string]string, error)
}

// secretPath is a setting that only a stored connection has: the end of a URL that is itself the secret, as a chat's webhook is.
const secretPath = "secret_path"

func (s Stored) entry(dir string) *entry {
	return &entry{name: s.Name, dir: dir, url: value{key: "url", text: s.URL}, values: valuesOf(s.Settings), literal: true, secrets: s.Secrets}
}

// Check says what is wrong with it, if anything. It reaches no file and no host.
func (s Stored) Check() error {
	e, err := s.entry("").unsealed()
	if err == nil {
		_, err = e.build(nil)
	}
	return err
}

func valuesOf(settings map[string]string) (values []value) {
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if key != "host_key" && key != "brokers" && key != "headers" && key != "query" {
			values = append(values, value{key: key, text: settings[key]})
			continue
		}
		for line := range strings.Lines(settings[key]) {
			if line = strings.TrimSpace(line); line != "" {
				values = append(values, value{key: key, text: line})
			}
		}
	}
	return values
}

// unsealed returns the entry with its secrets among its values.
func (e *entry) unsealed() (*entry, error) {
	if e.secrets == nil {
		return e, nil
	}
	secrets, err := e.secrets()
	if err != nil {
		return nil, err
	}
	whole := *e
	whole.values = slices.Clone(e.values)
	for _, v := range valuesOf(secrets) {
		if v.key == secretPath {
			whole.secretPath = strings.TrimPrefix(v.text, "/")
			whole.url.text = strings.TrimSuffix(e.url.text, "/") + "/" + (&url.URL{Path: whole.secretPath}).EscapedPath()
		} else {
			whole.values = append(whole.values, v)
		}
	}
	return &whole, nil
}

// SameName reports whether two names mean one connection, as my-shop and MY_SHOP do.
func SameName(a, b string) bool { return variableFor(a) == variableFor(b) }

// Outlines returns every connection with only its name, its URL and its user. The URL of one that cannot be read is nil.
func (r *Resolver) Outlines() (all []Connection, err error) {
	known, err := r.directory()
	if err != nil {
		return nil, err
	}
	for i, c := range known.outlines() {
		brief := Connection{Name: known.entries[i].name}
		if c != nil {
			address := *c.URL
			address.RawQuery = ""
			brief.URL, brief.User = &address, c.User
		}
		all = append(all, brief)
	}
	return all, nil
}
