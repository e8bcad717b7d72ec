"""The jobs of loops.tdsl with the `csv` module. The lookup is read once."""

import fnmatch
import os
import sys

from plain_csv import ORDER, reader, writer


def run_loop(name: str, data: str, out: str, mask: str) -> None:
    files = sorted(fnmatch.filter(os.listdir(data), mask))
    header = ORDER + ",file" * (name == "NameEach")
    if name == "JoinEach":
        header = "id,name,country"
        with reader(f"{data}/../customers.csv") as rows:
            customers = {int(key): rest for key, *rest in rows}
    with writer(f"{out}/all.csv", header) as written:
        for file in files:
            with reader(f"{data}/{file}") as rows:
                if name == "JoinEach":
                    found = ((it[0], customers.get(int(it[1]))) for it in rows)
                    rows = ([number, *rest] for number, rest in found if rest)
                elif name == "NameEach":
                    rows = ([*it, file] for it in rows)
                written.writerows(rows)


if __name__ == "__main__":
    run_loop(*sys.argv[1:])
