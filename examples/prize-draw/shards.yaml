# The draw's shards and the bank's payments. The connections may be to PostgreSQL, MySQL or MariaDB.
name: prize-draw
heartbeat: 200ms
sources:
  draw: {connection: draw}
  bank: {connection: bank}
tables:
  accounts: {from: "draw_[0-9].accounts", sources: draw}
  transfers: {from: "draw_[0-9].transfers", sources: draw}
  pools: {from: "draw_[0-9].pools", sources: draw}
  prizes: {from: "draw_[0-9].prizes", sources: draw}
  combined_cards: {from: "draw_[0-9].combined_cards", sources: draw}
  card_uses: {from: "draw_[0-9].card_uses", sources: draw}
  payments: {from: draw_bank.payments, sources: bank}
