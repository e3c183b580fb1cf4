package service

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/watch/gate"
	"github.com/tieout/tieout/internal/watch/record"
	"github.com/tieout/tieout/internal/watch/status"
)

func load(t *testing.T, text string) (*File, error) {
	path := filepath.Join(t.TempDir(), "pay.yaml")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return Load(path, plan.Args{})
}

func open(t *testing.T, text string) *Service {
	f, err := load(t, text)
	must(t, err)
	s, err := Open(t.Context(), f, slog.New(slog.DiscardHandler))
	must(t, err)
	t.Cleanup(s.Close)
	return s
}

// firstWatch returns the manual's file, with shorter waits, and its commands.
func firstWatch(t *testing.T) (file, commands string) {
	page, err := os.ReadFile("../../../docs/watch.md")
	must(t, err)
	blocks := regexp.MustCompile("(?s)## A first watch.*?```yaml\n(.*?)```.*?```sh\n(.*?)```").FindStringSubmatch(string(page))
	if blocks == nil {
		t.Fatal("the page has no first watch")
	}
	return strings.NewReplacer("window: 5s", "window: 200ms", "lateness: 1s", "lateness: 20ms").Replace(blocks[1]), blocks[2]
}

func TestTheFirstWatchOfTheManual(t *testing.T) {
	file, commands := firstWatch(t)
	s, urls := open(t, file), make(chan string, 1)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	running.Go(func() {
		defer close(urls)
		if err := s.Run(ctx, Options{Listen: "0", Listening: func(url string) { urls <- url }}); err != nil {
			t.Error(err)
		}
	})
	url, verdicts := <-urls, ""
	for _, c := range regexp.MustCompile(`localhost:7400(\S+) -d '(.*)'|--through now +# (\w+)`).FindAllStringSubmatch(commands, -1) {
		if route, body, want := c[1], c[2], c[3]; route != "" {
			response, err := http.Post(url+route, "application/x-www-form-urlencoded", strings.NewReader(body)) // as curl sends it
			must(t, err)
			answer, _ := io.ReadAll(response.Body)
			if must(t, response.Body.Close()); response.StatusCode != http.StatusAccepted {
				t.Fatalf("%s gives %s: %s", c[0], response.Status, answer)
			}
		} else {
			a, err := gate.Ask(ctx, s.Board, "now", time.Minute)
			if must(t, err); string(a.Verdict) != want {
				t.Fatalf("the answer is %+v, and not %s", a, want)
			}
			verdicts += want + " "
		}
	}
	if verdicts != "broken clean " {
		t.Errorf("the page asks for %q", verdicts)
	}
	response, err := http.Get(url)
	must(t, err)
	answer, _ := io.ReadAll(response.Body)
	if must(t, response.Body.Close()); response.StatusCode != http.StatusNotFound || !strings.Contains(string(answer), "GET /gate") {
		t.Errorf("with no metrics, the page is %s: %s", response.Status, answer)
	}
	for _, want := range []bool{true, false} {
		now, err := status.Read(t.Context(), s.Board, time.Now())
		if must(t, err); now.Running != want {
			t.Errorf("running is %v", now.Running)
		}
		cancel()
		running.Wait()
	}
}

// The requests go straight to the handler.
func TestTheGuard(t *testing.T) {
	for _, c := range []struct {
		token, request, header string
		want                   int
	}{
		{"", "GET localhost:7400", "", 200},
		{"", "GET LocalHost", "", 200},
		{"", "POST 127.0.0.1:7400", "", 200},
		{"", "GET [::1]:7400", "", 200},
		{"", "GET [::1]", "", 200},
		{"", "GET shop.example:7400", "", 403},
		{"", "GET localhost.shop.example", "", 403},
		{"", "POST localhost:7400", "Origin: http://shop.example", 403},
		{"", "POST localhost:7400", "Sec-Fetch-Site: cross-site", 403},
		{"s3", "GET localhost:7400", "", 401},
		{"s3", "GET shop.example", "Authorization: Bearer s", 401},
		{"s3", "GET shop.example", "Authorization: s3", 401},
		{"s3", "GET shop.example", "Authorization: Basic czM6", 401}, // s3 as the user
		{"s3", "GET shop.example", "Authorization: Basic YTpzMw==", 200},
		{"s3", "POST shop.example", "Authorization: Bearer s3", 200},
		{"s3", "POST shop.example", "Authorization: bearer s3", 200},
	} {
		method, host, _ := strings.Cut(c.request, " ")
		r, w := httptest.NewRequest(method, "http://"+host+"/status", nil), httptest.NewRecorder()
		if name, value, ok := strings.Cut(c.header, ": "); ok {
			r.Header.Set(name, value)
		}
		if guard(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}), c.token).ServeHTTP(w, r); w.Code != c.want {
			t.Errorf("%+v gives %d", c, w.Code)
		}
	}
}

func TestWhereItRefusesToListen(t *testing.T) {
	file, _ := firstWatch(t)
	taken := httptest.NewServer(http.NotFoundHandler())
	defer taken.Close()
	for setting, want := range map[string]string{
		"listen: 0\ntoken: TIEOUT_TEST_UNSET":       "is not set",
		"listen: " + taken.Listener.Addr().String(): "give a free port",
	} {
		stop, err := open(t, file+setting).listen(t.Context(), Options{})
		if err == nil {
			stop()
		}
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "TIEOUT_TEST_UNSET") {
			t.Errorf("%s gives %v", setting, err)
		}
	}
}

func TestAnAddressIsJudgedInTheFileAndAsAFlag(t *testing.T) {
	file, _ := firstWatch(t)
	for address, want := range map[string]string{
		":0": "has no token", "0.0.0.0:0": "has no token", "http://localhost:7400": "with no http://", "localhost": "write a port", "99999": "write a port",
	} {
		if _, err := load(t, "listen: '"+address+"'\n"+file); err == nil || !strings.Contains(err.Error(), "pay.yaml:1:9: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("listen: %s gives %v", address, err)
		}
		if _, err := bind(t.Context(), address, false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("--listen %s gives %v", address, err)
		}
	}
}

func TestOneSlipIsOneFault(t *testing.T) {
	file, _ := firstWatch(t)
	for right, wrong := range map[string]string{"window": "windw", "http": "htp"} {
		_, err := load(t, strings.Replace(file, right+":", wrong+":", 1))
		if len(fault.In(err)) != 1 || !strings.Contains(err.Error(), `did you mean "`+right) {
			t.Errorf("%s gives %v", wrong, err)
		}
	}
	if err := open(t, file).Run(t.Context(), Options{Reset: []string{"plna"}}); err == nil || !strings.Contains(err.Error(), "--reset takes all, plan") {
		t.Errorf("a reset of no job gives %v", err)
	}
}

func TestAFilesFaultsComeTogetherAndOnce(t *testing.T) {
	file, _ := firstWatch(t)
	_, err := load(t, strings.Replace(file, "200ms", "soon", 1)+"metrics: {m: select count(*) from order}\nalerts: {ops: {kind: pigeon}}\n")
	for _, want := range []string{"pay.yaml:1:", `"soon"`, `no table "order"`, `"pigeon"`} {
		if err == nil || strings.Count(err.Error(), want) != 1 {
			t.Errorf("%s should come once in: %v", want, err)
		}
	}
	if _, err := load(t, "name: idle"); err == nil || !strings.Contains(err.Error(), "nothing to watch") {
		t.Errorf("a file with no job gives %v", err)
	}
}

func TestAWatchStaysInItsWorkspace(t *testing.T) {
	file, _ := firstWatch(t)
	s := open(t, file)
	for _, step := range [][2]string{{"team", "team"}, {"", "team"}, {"other", "other"}} {
		must(t, s.ChooseWorkspace(t.Context(), step[0]))
		ctx, cancel := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { _ = record.Duty(s.Watch).Run(ctx, s.Board) })
		err := s.Bus.Notes().Await(ctx, func() (bool, error) {
			mark, err := record.Recorded.Copy(s.View, "")
			return err == nil && mark.Workspace == s.Watch.Workspace, err
		})
		cancel()
		running.Wait()
		if must(t, err); s.Watch.Workspace != step[1] {
			t.Errorf("given %q, it records in %q", step[0], s.Watch.Workspace)
		}
	}
}
