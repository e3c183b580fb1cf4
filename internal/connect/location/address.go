package location

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/fault"
)

var stores = map[string]func(link) (store, error){
	"ftp": newFTP, "ftps": newFTP, "sftp": newSFTP, "s3": newS3,
	"http": newWeb, "https": newWeb, "webhdfs": newHDFS, "swebhdfs": newHDFS,
}

var (
	// Past the host a URL is taken as it is written, so that ? can be a wildcard and % part of a name.
	urlParts  = regexp.MustCompile(`(?s)^([A-Za-z][A-Za-z0-9+]+)://([^/]*)(.*)$`)
	password  = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+]+://[^/@:]*:(?:[^/@]*|\d*[^\d/@][^@]*)@`)
	secretKey = regexp.MustCompile(`(?i)([?&](?:key|auth|pass|[\w-]*(?:password|pwd|secret|token|signature|sig|(?:api|access|auth|app)[_-]?key|authorization|credential|delegation))=)([^&\s"]+)`)
)

// IsURL reports whether a from names a server.
func IsURL(from string) bool { return urlParts.MatchString(from) }

// HoldsSecret reports whether a URL, as a plan writes it, has a credential in it.
func HoldsSecret(written string) bool {
	isWritten := func(m []string) bool { return !strings.HasPrefix(m[2], "{") }
	return password.MatchString(written) || IsURL(written) && slices.ContainsFunc(secretKey.FindAllStringSubmatch(written, -1), isWritten)
}

// HasPassword reports whether a URL has a password after its user.
func HasPassword(from string) bool { return password.MatchString(from) }

// Masked hides the values in a URL's query that look like credentials.
func Masked(text string) string { return secretKey.ReplaceAllString(text, "$1***") }

// Check says what is wrong with a from, if anything.
func Check(from string) (problem, mend string) {
	m := urlParts.FindStringSubmatch(from)
	if m == nil {
		return "", ""
	}
	scheme := strings.ToLower(m[1])
	switch _, known := stores[scheme]; {
	case scheme == "hdfs":
		return "HDFS is reached through WebHDFS", "write webhdfs://host:9870/path, or swebhdfs:// for TLS"
	case !known:
		return fmt.Sprintf("files cannot be fetched by %s://", scheme), "use a path, or one of " + strings.Join(slices.Sorted(maps.Keys(stores)), ", ")
	case m[2] == "":
		return "the URL has no host", "write it as in " + scheme + "://host/folder/file.csv"
	}
	return "", ""
}

// target is a request on its server.
type target struct {
	*server
	path, pattern string
	// A file's name is its path, with prefix in place of hidden.
	prefix, hidden string
}

func (t target) name(path string) string {
	return Masked(t.prefix + strings.TrimPrefix(path, t.hidden))
}

func (s *Session) target(r *Request) (t target, err error) {
	m := urlParts.FindStringSubmatch(r.Path)
	if m == nil && r.Connection == "" {
		t.server = &server{store: local{s.Resolver, r.Dir}, connection: &connect.Connection{Attempts: 1}}
		t.path, t.pattern = path.Clean(filepath.ToSlash(r.Path)), r.Pattern
		if filepath.Separator != '/' {
			t.pattern = filepath.ToSlash(t.pattern)
		}
		t.pattern = path.Clean(t.pattern)
		return t, nil
	}
	var c *connect.Connection
	if r.Connection != "" {
		if c, err = s.Resolver.Connection(r.Connection); err != nil {
			return t, err
		}
	}
	if m == nil {
		if t.path, t.pattern = r.Path, r.Pattern; !strings.HasPrefix(r.Path, "/") {
			t.hidden = strings.TrimSuffix(c.URL.Path, "/") + "/"
			t.path, t.pattern = t.hidden+r.Path, EscapeGlob(t.hidden)+r.Pattern
		}
	} else {
		t.prefix, t.path = m[1]+"://"+m[2], cmp.Or(m[3], "/")
		t.pattern = strings.TrimPrefix(r.Pattern, EscapeGlob(t.prefix))
		t.pattern = strings.TrimPrefix(t.pattern, t.prefix)
		if c, err = s.connectionFor(t.prefix, t.path, c); err != nil {
			return t, err
		}
	}
	t.server, err = s.server(c)
	return t, err
}

// connectionFor returns the connection that serves a URL, or else one with no credentials.
func (s *Session) connectionFor(origin, path string, named *connect.Connection) (*connect.Connection, error) {
	u, err := url.Parse(origin)
	if err != nil {
		return nil, &fault.Error{Problem: "the host in this URL cannot be read", Mend: "write it as in sftp://user@host:22/folder/file.csv"}
	}
	switch u.Path = path; {
	case named != nil && !named.Serves(u):
		return nil, &fault.Error{Problem: fmt.Sprintf("the connection %v is not for %s", named, origin), Mend: "give from: only the path, or take connection: off"}
	case named != nil:
		return named, nil
	}
	return s.Resolver.ConnectionFor(u)
}

func (s *Session) server(c *connect.Connection) (*server, error) {
	key := c.String() + c.User
	if known := s.servers[key]; known != nil {
		return known, nil
	}
	create := stores[c.URL.Scheme]
	if create == nil {
		return nil, &fault.Error{Problem: fmt.Sprintf("the connection %v holds no files", c), Mend: "if it is a database, give the side a query: in place of from:"}
	}
	store, err := create(link{s.Resolver, c})
	if err != nil {
		return nil, err
	}
	if s.servers == nil {
		s.servers = map[string]*server{}
	}
	s.servers[key] = &server{store: store, connection: c}
	return s.servers[key], nil
}

var globEscapes = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]")

// EscapeGlob makes text match only itself. It uses classes, because on Windows a backslash escapes nothing.
func EscapeGlob(text string) string {
	if filepath.Separator == '/' {
		text = strings.ReplaceAll(text, `\`, `\\`)
	}
	return globEscapes.Replace(text)
}
