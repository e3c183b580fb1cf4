# Who is owed what for the matched rows. Headquarters clears all payments.
name: weekly
sources:
  # A top-up belongs to the customer's home province, wherever it was paid.
  - {plan: top-ups, side: billing, payer: bank, payee: home, reference: ref}
  # A sale counts once its payout has reached the bank.
  - {plan: payouts, side: marketplace, payer: headquarters, payee: province, reference: sale_id}
fees:
  - {name: collection, to: payer, when: "plan = 'top-ups'", percent: 0.3, cap: 1.00}
splits:
  - name: roaming
    when: plan = 'top-ups' and payee <> partition
    shares: {payee: 90%, partition: 10%}
    last_cent: payee
holdbacks:
  - {name: refund reserve, when: "plan = 'payouts'", percent: 5, days: 30}
netting: multilateral
clearing: headquarters
parties:
  headquarters: {name: Example Mobile, account: "900000000000", clearing_code: "000000000001", clearing_system: CNAPS}
parties_from: parties.csv
