package cases

import (
	"testing"
)

func TestExamplesPassTheirCases(t *testing.T) {
	report, err := Run(t.Context(), []string{"../../../examples"}, "")
	if err != nil {
		t.Fatal(err)
	}
	if report.Failed > 0 {
		_ = report.WriteText(t.Output())
		t.Fail()
	}
}
