package main

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestWatchAgreesWithTheFeed(t *testing.T) {
	var out strings.Builder
	o := options{dir: filepath.Join(t.TempDir(), "result"), port: "0", length: 500 * time.Millisecond, policies: 300, rate: 2000, seed: 1}
	if err := run(t.Context(), nil, o, &out); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	if !regexp.MustCompile(`(?s)http://127\.0\.0\.1:\d+/.*live metric +\d{3,} .*and [1-3] are in quarantine`).MatchString(out.String()) {
		t.Fatal(&out)
	}
}
