#!/usr/bin/env python3
"""The wide workload as an expert would hand-write it for DuckDB and for Polars.

    peers.py duckdb|polars DATA_DIR OUT_DIR

Both get every shortcut: lookup tables in place of 695 rules, plain joins where the
generated keys happen to be unique, one line number for a summed group, and no
account of dropped rows. Prints the counts, to compare with truth.json.
"""
import json
import sys
from collections.abc import Mapping
from pathlib import Path

Counts = dict[str, dict[str, int]]

REGIONS = {f"S{s:04d}": f"R{s * 7 % 31:02d}" for s in range(640)}
METHODS = {f"C{c:02d}": f"M{c % 9}" for c in range(55)}


def with_duckdb(data: Path, out: Path) -> Counts:
    import duckdb

    db = duckdb.connect(config={"temp_directory": str(out / "spill")})
    for name, pairs in (("regions", REGIONS), ("methods", METHODS)):
        db.execute(f"create table {name} as select unnest(?) k, unnest(?) v", [list(pairs), list(pairs.values())])

    def changed(statement: str) -> int:
        return int(db.execute(statement).fetchall()[0][0])

    def csv(name: str, types: Mapping[str, str]) -> str:
        with open(data / name) as f:
            columns = {c: types.get(c, "varchar") for c in f.readline().strip().split(",")}
        return f"""read_csv('{data / name}', header=true, auto_detect=false, quote='"', escape='"', columns={columns})"""

    money = "decimal(15,2)"
    db.execute(f"""
      set enable_progress_bar = false;
      create table o0 as select order_no, merchant, store, upper(currency) currency, method, trade_date, voucher,
          case order_type[:2] when 'XS' then 'sale' when 'TH' then 'refund' else 'other' end kind,
          (price * (qty - returned) - rebate)::{money} net, remark like '%重复下单%' or qty = 0 dropped
        from {csv('orders.csv', dict(price=money, rebate=money, qty='smallint', returned='smallint', trade_date='date'))};
      create table l0 as select entry_no, case when ref like 'PAY-%' then substr(ref, 5, 16) end order_no,
          merchant, region, direction, cash + credit paid, currency, channel, book_date, voucher, status = 'void' dropped
        from {csv('ledger.csv', dict(cash=money, credit=money, book_date='date'))};
      set preserve_insertion_order = false;
      create table o as select o0.rowid + 2 line, order_no, merchant, kind, currency, method, trade_date,
          voucher || '/' || currency slip, coalesce(v, 'none') region, g.net
        from o0 join (select min(rowid) id, sum(net)::{money} net from o0 where not dropped
                      group by order_no, merchant, kind) g on g.id = o0.rowid
        left join regions on k = store;
      drop table o0;
      create table l as select l0.rowid + 2 line, order_no, merchant, region, direction, paid, currency, book_date,
          voucher || '/' || currency slip, coalesce(v, 'unknown') as method
        from l0 left join methods on k = channel
        where l0.rowid in (select min(rowid) from l0 where not dropped group by entry_no);
      drop table l0;
      create table m (pass varchar, "left" bigint, "right" bigint);""")
    same = "o.order_no = l.order_no and o.merchant = l.merchant"
    passes = {
        "exact": f"{same} and o.region = l.region and kind = 'sale' and direction = 'in' and net = paid",
        "near": f"{same} and o.currency = l.currency and kind = 'sale' and direction = 'in' and abs(net - paid) <= 0.05",
        "refund": f"{same} and o.method = l.method and kind = 'refund' and direction = 'out' and abs(net + paid) <= 0.01",
        "voucher": "o.slip = l.slip and o.region = l.region and o.method = l.method and kind = 'sale'"
                   " and net = paid and abs(trade_date - book_date) <= 2",
    }
    counts: dict[str, int] = {}
    for name, on in passes.items():
        counts[name] = changed(f"insert into m select '{name}', o.line, l.line from o join l on {on}")
        for side, column in (("o", "left"), ("l", "right")):
            db.execute(f"""create or replace table {side} as select * from {side}
                           where line not in (select "{column}" from m where pass = '{name}')""")
    db.execute(f"copy m to '{out}/matches.csv'")
    breaks = {n: changed(f"copy {t} to '{out}/breaks-{n}.csv'") for n, t in (("orders", "o"), ("ledger", "l"))}
    return {"passes": counts, "breaks": breaks}


def with_polars(data: Path, out: Path) -> Counts:
    import polars as pl

    c = pl.col

    def scan(name: str, types: Mapping[str, type[pl.DataType]]) -> pl.LazyFrame:
        return pl.scan_csv(data / name, infer_schema=False, schema_overrides=types, row_index_name="line", row_index_offset=2)

    def cents(name: str) -> pl.Expr:
        return (c(name) * 100).round().cast(pl.Int64)

    prefix = c("order_type").str.slice(0, 2)
    o = (
        scan("orders.csv", dict(price=pl.Float64, rebate=pl.Float64, qty=pl.Int64, returned=pl.Int64, trade_date=pl.Date))
        .filter(~c("remark").str.contains("重复下单", literal=True), c("qty") != 0)
        .select("line", "order_no", "merchant", "method", "trade_date", c("currency").str.to_uppercase(), "voucher",
                kind=prefix.replace_strict({"XS": "sale", "TH": "refund"}, default="other"),
                region=c("store").replace_strict(REGIONS, default="none"),
                net=cents("price") * (c("qty") - c("returned")) - cents("rebate"))
        .group_by("order_no", "merchant", "kind")
        .agg(c("net").sum(), c("line", "method", "trade_date", "currency", "voucher", "region").first())
        .with_columns(slip=c("voucher") + "/" + c("currency")).drop("voucher")
        .collect(engine="streaming"))
    l = (
        scan("ledger.csv", dict(cash=pl.Float64, credit=pl.Float64, book_date=pl.Date))
        .filter(c("status") != "void")
        .select("line", "entry_no", "merchant", "region", "direction", "currency", "book_date",
                order_no=pl.when(c("ref").str.starts_with("PAY-")).then(c("ref").str.slice(4, 16)),
                slip=c("voucher") + "/" + c("currency"), paid=cents("cash") + cents("credit"),
                method=c("channel").replace_strict(METHODS, default="unknown"))
        .collect(engine="streaming").filter(c("entry_no").is_first_distinct()).drop("entry_no"))
    sale, paid_in, same = c("kind") == "sale", c("direction") == "in", ["order_no", "merchant"]
    passes = {
        "exact": (sale, paid_in, [*same, "region"], c("net") == c("paid")),
        "near": (sale, paid_in, [*same, "currency"], (c("net") - c("paid")).abs() <= 5),
        "refund": (c("kind") == "refund", c("direction") == "out", [*same, "method"], (c("net") + c("paid")).abs() <= 1),
        "voucher": (sale, pl.lit(True), ["slip", "region", "method"],
                    (c("net") == c("paid")) & ((c("trade_date") - c("book_date")).dt.total_days().abs() <= 2)),
    }
    matches: list[pl.DataFrame] = []
    for name, (left, right, keys, rest) in passes.items():
        m = (o.lazy().filter(left).join(l.lazy().filter(right), on=keys).filter(rest)
             .select(pl.lit(name).alias("pass"), left=c("line"), right=c("line_right")).collect(engine="streaming"))
        o = o.join(m, left_on="line", right_on="left", how="anti")
        l = l.join(m, left_on="line", right_on="right", how="anti")
        matches.append(m)
    pl.concat(matches).write_csv(out / "matches.csv")
    o.write_csv(out / "breaks-orders.csv")
    l.write_csv(out / "breaks-ledger.csv")
    return {"passes": dict(zip(passes, map(len, matches))), "breaks": {"orders": len(o), "ledger": len(l)}}


def main() -> None:
    peer, data_dir, out_dir = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    out_dir.mkdir(parents=True, exist_ok=True)
    print(json.dumps({"duckdb": with_duckdb, "polars": with_polars}[peer](data_dir, out_dir)))


if __name__ == "__main__":
    main()
