# The stores' card takings land in Moonbeam's account. It keeps its fees, and pays out the rest.
name: franchise
sources:
  - {plan: store-takings, side: till, payer: moonbeam, payee: partition, reference: receipt}
fees:
  - {name: franchise fee, to: moonbeam, percent: 6}
  - {name: card fee, to: moonbeam, percent: 0.9, fixed: 0.05}
holdbacks:
  - {name: refund reserve, percent: 2, days: 30}
parties:
  moonbeam: {name: Moonbeam Teapots, iban: DE09000000000000000001}
  amsterdam: {name: The Imaginary Kettle, iban: NL74FABL0000000002}
  lisbon: {name: Make-Believe Tea Rooms, iban: PT93000000000000000000003}
  vienna: {name: Once Upon a Teacup, iban: AT070000000000000004}
