# A top-up belongs to the customer's home province, wherever it was paid.
name: roaming
sources:
  - {plan: top-ups, side: billing, payer: partition, payee: home, reference: ref}
netting: bilateral
