package outside

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
)

const password = "s3cret-word"

type call struct {
	*http.Request
	body string
}

// serve gives a run the connection "service". Its answers are given in turn, each as "200 body".
func serve(t *testing.T, r *task.Run, answers ...string) <-chan call {
	calls, queue := make(chan call, 100), make(chan string, len(answers))
	for _, a := range answers {
		queue <- a
	}
	close(queue)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		calls <- call{request, string(body)}
		status, text, _ := strings.Cut(<-queue+" ", " ")
		if code, _ := strconv.Atoi(status); code != 0 {
			w.WriteHeader(code)
		}
		_, _ = io.WriteString(w, text)
	}))
	t.Cleanup(server.Close)
	tasktest.Write(t, r.Home, "connections.yaml", "service: {url: "+server.URL+"/kylin/api, user: ADMIN, password: "+password+"}")
	r.Resolver.Connections = filepath.Join(r.Home, "connections.yaml")
	return calls
}

const cube = `http:
      connection: service
      start:
        method: PUT
        path: /cubes/sales/build
        json: {startTime: "{date_ms}", endTime: "{next_date_ms}", buildType: BUILD}
      job: uuid
      poll: /jobs/{job}
      done: {json: {job_status: FINISHED}}
      failed: {json: {job_status: [ERROR, DISCARDED]}}
      figures: {progress: progress}`

func TestACubeIsBuiltOnce(t *testing.T) {
	r, turn := prepared(t, cube)
	calls := serve(t, r, "503", `200 {"uuid":"j/1"}`, `200 {"job_status":"PENDING"}`, "502", "404", `200 {"job_status":"FINISHED","progress":100.0}`)
	for i, want := range []string{"retry", "later", "later", "retry", "done"} {
		if err := turn(t.Context()); outcome(err) != want {
			t.Fatalf("turn %d: got %v, want %s", i, err, want)
		} else if want == "retry" {
			r.Attempt, r.Note = r.Attempt+1, ""
		}
	}
	first, second := <-calls, <-calls
	if _, word, _ := second.BasicAuth(); second.Method != "PUT" || second.URL.Path != "/kylin/api/cubes/sales/build" || word != password ||
		second.body != `{"buildType":"BUILD","endTime":1796083200000,"startTime":1795996800000}` ||
		second.Header.Get("Idempotency-Key") != r.Token() || first.Header.Get("Idempotency-Key") != r.Token() {
		t.Error(second)
	}
	for range 4 {
		if c := <-calls; c.Method != "GET" || c.RequestURI != "/kylin/api/jobs/j%2F1" {
			t.Error(c)
		}
	}
	if f := r.Result.Figures; f["job"] != "j/1" || f["progress"] != "100.0" {
		t.Error(f)
	}
}

func TestEndsThatNoRetryMends(t *testing.T) {
	for want, answers := range map[string][]string{
		`job_status is "ERROR"`:  {`200 {"uuid":7}`, `200 {"job_status":"ERROR"}`},
		"there is no job_status": {`200 {"uuid":7}`, `200 {"state":"FINISHED"}`},
		"401":                    {"401 wrong " + password},
		"302":                    {"302"},
		"no job's name":          {"200 <html>"},
	} {
		r, turn := prepared(t, cube)
		serve(t, r, answers...)
		r.Began = r.Began.AddDate(0, 0, -2)
		if err := turn(t.Context()); outcome(err) != "final" || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), password) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestValuesStayWhereTheyArePut(t *testing.T) {
	r, turn := prepared(t, `http:
      connection: service
      done: {status: [201, 409]}
      start:
        path: "run/{value}/100%25"
        query: {q: "<{value}>"}
        headers: {X-Value: "{value}"}
        json: {v: "{value}", list: [1.50, "2", true, null, 007, ""], day: "{date:%Y%m%d}"}`)
	calls := serve(t, r, "409")
	for range 2 {
		if err := turn(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	c := <-calls
	if c.URL.EscapedPath() != "/kylin/api/run/"+url.PathEscape(awkward)+"/100%25" || len(c.URL.Query()) != 1 || c.URL.Query().Get("q") != "<"+awkward+">" || c.Header.Get("X-Value") != awkward ||
		gjson.Get(c.body, "v").Str != awkward || gjson.Get(c.body, "list").Raw != `[1.50,"2",true,null,"007",""]` || gjson.Get(c.body, "day").Str != "20261130" || len(calls) > 0 {
		t.Error(c.RequestURI, c.Header, c.body)
	}
	for _, value := range []string{"..", "a\r\nX-Other: b"} {
		r.Key, r.Params["value"] = value, value
		if err := turn(t.Context()); outcome(err) != "final" || len(calls) > 0 {
			t.Errorf("%q: %v", value, err)
		}
	}
}

func TestANoticeHasTheFiguresOfWhatItNeeds(t *testing.T) {
	r, turn := prepared(t, `notify: {to: [ops, chat], title: "{date}: {value}", text: "one\n<!channel>"}`)
	calls := serve(t, r, "500")
	r.Needed = []task.Needed{{Task: "match", Partition: "gd", Result: task.Result{Summary: "3 breaks", Figures: map[string]string{"breaks": "3"}}}}
	if err := turn(t.Context()); outcome(err) != "retry" || !strings.Contains(err.Error(), "the channel chat") || turn(t.Context()) != nil {
		t.Fatal(err)
	}
	chat, hook, _, again := <-calls, <-calls, <-calls, <-calls
	var got struct {
		ID, Title, Text string
		Facts           map[string]string
	}
	if err := json.Unmarshal([]byte(hook.body), &got); err != nil || got.Title != "2026-11-30: "+awkward || got.Text != "one\n<!channel>\nmatch[gd]: 3 breaks" ||
		got.Facts["match[gd].breaks"] != "3" || got.ID != again.Header.Get("Webhook-Id") {
		t.Error(hook.body, err)
	}
	if text := gjson.Get(chat.body, "text").Str; strings.Contains(text, "<") || !strings.Contains(text, "match[gd].breaks: 3") {
		t.Error(text)
	}
}
