# A top-up belongs to the customer's home province, wherever it was paid.
name: roaming
sources:
  - {plan: top-ups, side: billing, payer: partition, payee: home, reference: ref}
netting: bilateral
parties:
  guangdong: {name: Example Mobile Guangdong, account: "900000000001", clearing_code: "000000000001", clearing_system: CNAPS}
  hunan: {name: Example Mobile Hunan, account: "900000000002", clearing_code: "000000000001", clearing_system: CNAPS}
  sichuan: {name: Example Mobile Sichuan, account: "900000000003", clearing_code: "000000000001", clearing_system: CNAPS}
