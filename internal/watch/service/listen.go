package service

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/watch/board"
)

// usualPort is for a watch that needs to listen and does not say where.
const usualPort = "7400"

// listen serves the parts' routes until stop is called.
func (s *Service) listen(ctx context.Context, o Options) (stop func(), err error) {
	address := cmp.Or(o.Listen, s.Watch.Listen)
	if address == "" {
		if o.Guest || !slices.ContainsFunc(s.Parts, func(p board.Part) bool { return p.Listens }) {
			return func() {}, nil
		}
		address = usualPort
	}
	token, err := s.token()
	if err != nil {
		return nil, err
	}
	listener, err := bind(ctx, address, token != "")
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "there is no such route; a watch answers GET /gate?through=now and GET /status, POST /events/NAME if it has an input with http:, and GET / if it has metrics", http.StatusNotFound)
	})
	server := &http.Server{
		Handler: guard(mux, token), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	var stops []func()
	stop = func() {
		cancel()
		_, _ = server.Close(), listener.Close() // nobody is left to hear of a failure
		for _, stop := range stops {
			stop()
		}
	}
	for _, p := range s.Parts {
		if p.Serve == nil {
			continue
		}
		stopPart, err := p.Serve(ctx, s.Board, mux)
		if err != nil {
			stop()
			return nil, err
		}
		if stopPart != nil {
			stops = append(stops, stopPart)
		}
	}
	go server.Serve(listener) //nolint:errcheck // it ends only when it is closed
	url := "http://" + listener.Addr().String()
	if s.Log.Info("listening", "url", url); o.Listening != nil {
		o.Listening(url)
	}
	return stop, nil
}

func (s *Service) token() (string, error) {
	if s.Watch.Token == "" {
		return "", nil
	}
	token, err := s.Resolver.Secret(s.Watch.Token)
	if err == nil && token == "" {
		// The name is left out, in case it is the token itself.
		err = &fault.Error{Place: s.Watch.Place(s.Watch.Root.Get("token")), Problem: "the environment variable that token: names is not set", Mend: "set it to a long random secret; the file holds only its name"}
	}
	return token, err
}

func (f *File) checkListen() {
	if f.Listen != "" {
		if _, bad := hostAndPort(f.Listen, f.Token != ""); bad != nil {
			f.Fail(f.Root.Get("listen"), bad.Problem, bad.Mend)
		}
	}
}

// hostAndPort takes a port alone to be one of this machine's loopback.
func hostAndPort(written string, hasToken bool) (string, *fault.Error) {
	address := written
	if !strings.Contains(address, ":") {
		address = net.JoinHostPort("127.0.0.1", address)
	}
	host, port, _ := net.SplitHostPort(address) // what it cannot split has no port
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", &fault.Error{Problem: "the watch cannot listen at " + fault.Quote(written), Mend: "write a port up to 65535, as in 7400, or host:port with no http://"}
	}
	if !hasToken && !connect.IsLoopback(host) {
		return "", &fault.Error{
			Problem: fmt.Sprintf("other machines could reach %s, and the watch has no token", fault.Quote(address)),
			Mend:    "add token: with the name of an environment variable that holds one, or give only the port",
		}
	}
	return address, nil
}

func bind(ctx context.Context, address string, hasToken bool) (net.Listener, error) {
	address, bad := hostAndPort(address, hasToken)
	if bad != nil {
		return nil, bad
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, &fault.Error{Problem: "cannot listen: " + err.Error(), Mend: "give a free port, or host:port, with listen: or --listen", Cause: err}
	}
	return listener, nil
}

// guard asks for the token. Without one it turns away what a page from another site could have a browser on this machine send.
func guard(next http.Handler, token string) http.Handler {
	want := sha256.Sum256([]byte(token))
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A browser gives it as the password, and then sends it with a page's WebSocket too.
		scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") {
			_, given, _ = r.BasicAuth()
		}
		host, _, err := net.SplitHostPort(r.Host)
		if err != nil {
			host = strings.Trim(r.Host, "[]")
		}
		switch got := sha256.Sum256([]byte(given)); {
		case token == "" && !connect.IsLoopback(host):
			http.Error(w, "this watch has no token, so it answers only to localhost; add token: to its file", http.StatusForbidden)
		case token != "" && subtle.ConstantTimeCompare(got[:], want[:]) != 1:
			w.Header().Set("WWW-Authenticate", `Basic realm="tieout"`)
			http.Error(w, "give the watch's token, as Authorization: Bearer TOKEN or as the password", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	}))
}
