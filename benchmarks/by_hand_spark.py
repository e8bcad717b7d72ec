"""The workloads in hand-written PySpark, with Spark's own CSV reader and writer.

Each output is one file with a header: Spark writes parts in parallel, and they are joined.
Unlike the generated code, it takes the columns by position, keeps no order among equal
keys or groups, and does not look for a lookup's duplicate keys.
"""

import shutil
import sys
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

DAY = "dd/MM/yyyy"
ORDERS = (
    "id long, customer_id long, day date, product string, qty long, price decimal(10,2)"
)


def read(path: str, schema: str) -> DataFrame:
    spark = SparkSession.active()
    return spark.read.csv(path, schema, header=True, dateFormat=DAY, mode="FAILFAST")


def write(frame: DataFrame, path: str) -> None:
    parts = Path(f"{path}.parts")
    frame.write.csv(str(parts), "overwrite", dateFormat=DAY)
    with open(path, "wb") as whole:
        whole.write(",".join(frame.columns).encode() + b"\n")
        for name in sorted(parts.glob("part-*")):
            with name.open("rb") as part:
                shutil.copyfileobj(part, whole)
    shutil.rmtree(parts)


def total() -> F.Column:
    return (F.col("qty") * F.col("price")).alias("total")


def run_map(orders: DataFrame, data: str, out: str) -> None:
    day = F.date_format("day", "yyyy-MM-dd").alias("day")
    product = F.upper("product").alias("product")
    write(
        orders.filter("qty > 1").select("id", day, product, total()), f"{out}/map.csv"
    )


def run_join(orders: DataFrame, data: str, out: str) -> None:
    schema = "id long, name string, country string"
    customers = read(f"{data}/customers.csv", schema).withColumnRenamed(
        "id", "customer_id"
    )
    customers = F.broadcast(customers)
    sales = orders.join(customers, "customer_id")
    write(sales.select("id", "day", "name", "country", total()), f"{out}/sales.csv")
    orphans = orders.join(customers, "customer_id", "anti")
    write(orphans.select("id", "customer_id"), f"{out}/orphans.csv")


def run_aggregate(orders: DataFrame, data: str, out: str) -> None:
    groups = orders.groupBy("product").agg(
        F.count("*").alias("orders"),
        F.sum(total()).alias("revenue"),
        F.max("day").alias("latest"),
    )
    write(groups, f"{out}/products.csv")


def run_sort(orders: DataFrame, data: str, out: str) -> None:
    write(orders.orderBy("day", F.desc("price")), f"{out}/sorted.csv")


if __name__ == "__main__":
    name, data, out = sys.argv[1:]
    quiet = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    SparkSession.builder.config(map=quiet).getOrCreate()
    globals()[f"run_{name.lower()}"](read(f"{data}/orders.csv", ORDERS), data, out)
