package spec

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/recon/plan"
)

// read loads draw.yaml, which has the capture shop.yaml beside it.
func read(t *testing.T, text string) (*Watch, error) {
	dir := t.TempDir()
	for name, text := range map[string]string{"draw.yaml": text, "shop.yaml": "state: both\nkafka: kafka://broker.example\nsources: {db: postgres://db.example/db}\ntables: {orders: public.orders}"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	w, err := Load(filepath.Join(dir, "draw.yaml"), plan.Args{})
	if err != nil {
		return nil, err
	}
	return w, w.Err()
}

func TestDefaults(t *testing.T) {
	w, err := read(t, "inputs: {bank: {}}")
	if err != nil {
		t.Fatal(err)
	}
	if dir := filepath.Dir(w.File); w.Name != "draw" || w.State != filepath.Join(dir, "draw-state") || w.Books != filepath.Join(dir, "draw-books") ||
		w.Partitions != 1 || w.Kafka != nil || w.Retention != 7*24*time.Hour || !w.IsInput("bank") || w.IsCaptured("bank") {
		t.Errorf("alone: %+v", w)
	}
	if w, err = read(t, "capture: shop.yaml\nstate: both\nsides: {shop: {from: {table: Orders}}, bank: {from: bank.csv, live: {http: true}}}"); err != nil {
		t.Fatal(err)
	}
	if w.Kafka == nil || w.Partitions != 4 || w.State == w.Capture.State || w.Sides != [2]string{"orders", "bank"} {
		t.Errorf("with a capture: %+v", w)
	}
}

func TestTwoTitlesNeverShareAName(t *testing.T) {
	titles := map[string]string{}
	for _, title := range []string{"prize-draw", "prize draw", "prize/draw", "抽奖", "对账"} {
		w, err := read(t, "name: "+title)
		if err != nil || titles[w.Name] != "" || w.Title != title {
			t.Fatalf("%s gives %+v, %v after %v", title, w, err, titles)
		}
		titles[w.Name] = title
	}
}

func TestFaults(t *testing.T) {
	for text, want := range map[string][]string{
		"name: a\ninvarients: {}":                                {"draw.yaml:2:", "invariants"},
		"partitions: 257":                                        {"draw.yaml:1:", "256"},
		"retention: 1s":                                          {"draw.yaml:1:", "retention cannot be"},
		"capture: gone.yaml":                                     {"gone.yaml"},
		"inputs: {a: {}}\nmetrics: {a: select 1}":                {"draw.yaml:2:", "already a table called a"},
		"capture: shop.yaml\nwide: {orders: {}}":                 {"draw.yaml:2:", "already a table called orders"},
		"sides: {a: {from: a.csv}}":                              {"this is a file", "live:"},
		"sides: {a: {from: {table: orders}}}":                    {`no table "orders"`, "add capture:"},
		"capture: shop.yaml\nsides: {a: {from: {table: ordrs}}}": {"draw.yaml:2:", `no table "ordrs"`, "orders"},
		"sources: {}\ntables: {}":                                {"draw.yaml:1:", "a capture's file"},
		"- a list":                                               {"draw.yaml:1:"},
	} {
		_, err := read(t, text)
		for _, words := range want {
			if err == nil || !strings.Contains(err.Error(), words) {
				t.Errorf("%q gives %v, without %q", text, err, words)
			}
		}
	}
	if _, err := Load(filepath.Join(t.TempDir(), "none.yaml"), plan.Args{}); err == nil || !strings.Contains(err.Error(), "cannot be read") {
		t.Errorf("a missing file gives %v", err)
	}
}
