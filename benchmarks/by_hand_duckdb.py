"""The workloads in DuckDB. Ids rise through the file, so they give its order."""

import sys

import duckdb

ORDERS = """read_csv(
    $data || '/orders.csv', dateformat = '%d/%m/%Y', types = {'price': 'decimal(10, 2)'}
)"""
JOINED = f"""{ORDERS} o left join read_csv($data || '/customers.csv') c
    on c.id = customer_id"""
DAY = "dateformat '%d/%m/%Y'"
QUERIES = {
    "Map": {"map": f"""select id, day::text as day, upper(product) as product,
            qty * price as total from {ORDERS} where qty > 1"""},
    "Join": {
        "sales": f"""select o.id, day, name, country, qty * price as total
            from {JOINED} where c.id is not null order by o.id""",
        "orphans": f"""select o.id, customer_id
            from {JOINED} where c.id is null order by o.id""",
    },
    "Aggregate": {
        "products": f"""select product, count(*) as orders, sum(qty * price) as revenue,
            max(day) as latest from {ORDERS} group by product order by min(id)"""
    },
    "Sort": {"sorted": f"select * from {ORDERS} order by day, price desc, id"},
}

if __name__ == "__main__":
    job, data, out = sys.argv[1:]
    for name, query in QUERIES[job].items():
        duckdb.execute(f"copy ({query}) to '{out}/{name}.csv' ({DAY})", {"data": data})
