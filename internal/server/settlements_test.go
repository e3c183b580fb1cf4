package server_test

import (
	"slices"
	"testing"

	"github.com/tieout/tieout/internal/books/settle"
	"github.com/tieout/tieout/internal/server/routes/settlements"
	"github.com/tieout/tieout/internal/server/servertest"
)

const runsTerms = `name: marketplace
sources: [{plan: orders, side: shop, payer: acquirer, payee: merchant}]
fees: [{name: commission, to: acquirer, percent: 2}]
parties:
  acquirer: {iban: DE89370400440532013000}
  acme: {iban: NL91ABNA0417164300}
  globex: {iban: GB29NWBK60161331926819}
  hush-ltd: {iban: BE68539007547034}
`

func (r *runsRig) prepare() *settle.Settlement {
	r.put("terms/marketplace.yaml", runsTerms)
	return servertest.Call(r.Server, servertest.Administrator, settlements.Prepare, nil, map[string]string{"path": "terms/marketplace.yaml", "through": "2026-11"})
}

func TestASecondPersonApprovesExactlyWhatTheySaw(t *testing.T) {
	r := newRunsRig(t)
	const viewer, approver = servertest.Viewer, servertest.Approver
	r.record()
	first := r.prepare()
	r.expect(viewer, "GET", "/settlement-terms", nil, 200, `["terms/marketplace.yaml"]`)
	r.expect(approver, "POST", "/settlement-terms/check", map[string]string{"path": "terms/marketplace.yaml"}, 200, `"runs":1`)
	r.expect(approver, "POST", "/settlement-terms/check", map[string]string{"path": runsPath}, 422, runsPath)
	r.expect(viewer, "GET", "/settlements/1", nil, 200, `"amount":"98.00"`)
	r.expect(viewer, "GET", "/settlements/1/journal?party=acme&limit=1", nil, 200, `"next":`)
	r.expect(viewer, "GET", "/settlements/1/papers?file=payments.csv", nil, 404, "draft")
	r.expect(viewer, "GET", "/settlements/9", nil, 404, "no settlement 9")

	r.put(runsBank, "ref,paid\nA,100.00\nB,50.00\nC,7.00\n")
	r.record()
	saw := func(s *settle.Settlement) map[string]string {
		return map[string]string{"digest": s.Digest, "pay_on": "2099-01-05"}
	}
	r.expect(approver, "POST", "/settlements/1/approve", saw(first), 409, "have changed")
	second := r.prepare()
	r.expect(approver, "POST", "/settlements/1/approve", saw(first), 409, "superseded")
	r.expect(approver, "POST", "/settlements/2/approve", saw(first), 409, "not the one that you reviewed")
	r.expect(servertest.Administrator, "POST", "/settlements/2/approve", saw(second), 422, "their own")
	r.expect(approver, "POST", "/settlements/2/approve", saw(second), 200, `"decided_by":"approver"`)
	r.expect(approver, "POST", "/settlements/2/discard", nil, 409, "never changes")

	r.expect(viewer, "GET", "/settlements?limit=1", nil, 200, `"next":"2"`)
	r.expect(viewer, "GET", "/settlements?after=2", nil, 200, `"state":"superseded"`)
	r.expect(viewer, "GET", "/settlement-totals", nil, 200, `"party":"hush-ltd","currency":"EUR","net":"6.86"`)
	r.expect(viewer, "GET", "/settlements/2/papers?file=pain.001/acquirer.xml&pain=001.001.03", nil, 200, "pain.001.001.03")
	for range 2 { // the second time they are not written again
		if names := r.unzip("/settlements/2/papers"); !slices.Contains(names, "settlement-2/statements/acme.rows.csv") || !slices.Contains(names, "settlement-2/settlement.json") {
			t.Error(names)
		}
	}
	if again := r.prepare(); again.State != "nothing" {
		t.Error(again.Record)
	}
}
