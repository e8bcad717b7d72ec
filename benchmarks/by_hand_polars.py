"""The workloads in hand-written Polars, which checks no row."""

import sys

import polars as pl

DAY = "%d/%m/%Y"
TOTAL = pl.col("qty") * pl.col("price")
PARSED_DAY = pl.col("day").str.to_date(DAY)


def orders(data: str) -> pl.LazyFrame:
    price = {"price": pl.Decimal(10, 2)}
    return pl.scan_csv(f"{data}/orders.csv", schema_overrides=price)


def run_map(data: str, out: str) -> None:
    orders(data).filter(pl.col("qty") > 1).select(
        "id", PARSED_DAY, pl.col("product").str.to_uppercase(), total=TOTAL
    ).sink_csv(f"{out}/map.csv")


def run_join(data: str, out: str) -> None:
    customers = pl.scan_csv(f"{data}/customers.csv")
    joined = orders(data).join(
        customers,
        left_on="customer_id",
        right_on="id",
        how="left",
        maintain_order="left",
    )
    found = pl.col("name").is_not_null()
    sales = joined.filter(found).select("id", "day", "name", "country", total=TOTAL)
    orphans = joined.filter(~found).select("id", "customer_id")
    pl.collect_all(
        [
            sales.sink_csv(f"{out}/sales.csv", lazy=True),
            orphans.sink_csv(f"{out}/orphans.csv", lazy=True),
        ]
    )


def run_aggregate(data: str, out: str) -> None:
    orders(data).with_columns(PARSED_DAY).group_by("product", maintain_order=True).agg(
        orders=pl.len(), revenue=TOTAL.sum(), latest=pl.col("day").max()
    ).sink_csv(f"{out}/products.csv", date_format=DAY)


def run_sort(data: str, out: str) -> None:
    orders(data).sort(
        PARSED_DAY, "price", descending=[False, True], maintain_order=True
    ).sink_csv(f"{out}/sorted.csv")


if __name__ == "__main__":
    globals()[f"run_{sys.argv[1].lower()}"](*sys.argv[2:])
