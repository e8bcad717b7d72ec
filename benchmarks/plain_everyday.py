"""The everyday jobs with the `csv` module. They convert only the fields that they use."""

import sys
from datetime import datetime
from decimal import Decimal
from typing import Any

from plain_csv import reader, writer

VISIT = "id,user,at,score,paid,mobile,note"


def run_rare(data: str, out: str) -> None:
    with reader(f"{data}/visits.csv") as visits, writer(out, VISIT) as rows:
        rows.writerows(it for it in visits if int(it[1]) < 100)


def run_noted(data: str, out: str) -> None:
    with reader(f"{data}/notes.csv") as visits, writer(out, VISIT) as rows:
        rows.writerows(it for it in visits if float(it[3]) > 1)


def run_converted(data: str, out: str) -> None:
    with reader(f"{data}/visits.csv") as visits, writer(out, "next,half,paid") as rows:
        for number, _, _, score, paid, _, _ in visits:
            if paid:
                rows.writerow((int(number) + 1, float(score) / 2, Decimal(paid)))


def run_united(data: str, out: str) -> None:
    with writer(out, VISIT) as rows:
        for _ in range(2):
            with reader(f"{data}/visits.csv") as visits:
                rows.writerows(visits)


def run_scores(data: str, out: str) -> None:
    groups: dict[str, list[Any]] = {}
    with reader(f"{data}/visits.csv") as visits:
        for _, user, _, score, _, mobile, _ in visits:
            group = groups.get(mobile) or groups.setdefault(mobile, [0.0, set()])
            group[0] += float(score)
            group[1].add(int(user))
    with writer(out, "mobile,score,users") as rows:
        for mobile, (total, users) in groups.items():
            rows.writerow((mobile, round(total), len(users)))


def run_byuser(data: str, out: str) -> None:
    groups: dict[int, list[Any]] = {}
    with reader(f"{data}/visits.csv") as visits:
        for fields in visits:
            user, at = int(fields[1]), datetime.fromisoformat(fields[2])
            group = groups.get(user) or groups.setdefault(user, [0, at])
            group[0] += 1
            group[1] = max(group[1], at)
    with writer(out, "user,visits,latest") as rows:
        rows.writerows((user, *figures) for user, figures in groups.items())


def run_ranked(data: str, out: str) -> None:
    with reader(f"{data}/visits.csv") as visits:
        ranked = sorted(visits, key=lambda it: -float(it[3]))
    with writer(out, "rank,id,day") as rows:
        for rank, fields in enumerate(ranked, 1):
            day = f"{datetime.fromisoformat(fields[2]):%d/%m/%Y}"
            rows.writerow((rank, fields[0], day))


if __name__ == "__main__":
    job, data, out = sys.argv[1:]
    globals()[f"run_{job.lower()}"](data, f"{out}/rows.csv")
