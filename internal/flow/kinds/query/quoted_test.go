package query_test

import (
	"strings"
	"testing"

	_ "github.com/tieout/tieout/internal/connect/duck/engine"
	"github.com/tieout/tieout/internal/flow/kinds/query"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
)

func TestAValueBetweenQuotesIsRefused(t *testing.T) {
	for value, isRefused := range map[string]bool{"'{date}'": true, "':date'": true, "'{date:%Y%m%d}'": true, "'{{ ds }}'": true, "'d={{ds_nodash}}'": true, "'${bizdate}'": true, "'{{1,2},{3,4}}'": false, "1 /* '{{ ds }}' */": false, ":date": false, "'{other}'": false} {
		_, err := tasktest.Load(t, query.Kinds, "flow: f\ntasks: {t: {sql: {into: dw.t, query: \"select "+value+" as d\"}}}")
		if isRefused != (err != nil) || isRefused && !strings.Contains(err.Error(), "write :date, with no quotes") {
			t.Errorf("%s: %v", value, err)
		}
	}
}
