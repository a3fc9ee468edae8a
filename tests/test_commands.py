"""``skdpp fit``, ``recommend``, ``related`` and ``evaluate``."""

import csv
import io
import json
import shlex
import sys
from datetime import date

import numpy as np
import pytest
from pyarrow import parquet
from scipy import stats

import skdpp
from skdpp.__main__ import main
from skdpp._cli import output, recommend
from skdpp._cli.evaluate import interval
from skdpp.baselines import HistoryBaseline
from skdpp.datasets import make_orders, read_baskets
from skdpp.metrics import evaluate_completion
from skdpp.model_selection import split_by_time

COLUMNS = {"basket": "order", "item": "product", "customer": "client", "time": "date"}
READER = " ".join(f"--{name} {column}" for name, column in COLUMNS.items())


def write_orders(path, orders):
    with open(path, "w", newline="", encoding="utf-8") as file:
        rows = ([o.id, item, o.customer, o.time] for o in orders for item in o)
        csv.writer(file).writerows([COLUMNS.values(), *rows])


def read_table(path):
    if path.suffix == ".parquet":
        return [tuple(row.values()) for row in parquet.read_table(path).to_pylist()]
    with open(path, newline="", encoding="utf-8") as file:
        if path.suffix == ".jsonl":
            return [tuple(json.loads(line).values()) for line in file]
        rows = list(csv.DictReader(file))
    types = {"rank": int, "score": float}
    return [tuple(types.get(name, str)(row[name]) for name in row) for row in rows]


def rows_of(server, carts, k, **more):
    return [
        (cart.id, rank, *entry)
        for cart, best in zip(carts, server.recommend(carts, k, **more), strict=True)
        for rank, entry in enumerate(best, 1)
    ]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    orders = make_orders(1000, n_customers=40, n_items=90, random_state=0)
    write_orders(folder / "sales.csv", orders[:950])
    write_orders(folder / "carts.csv", [order[:2] for order in orders[950:]])
    arguments = ["fit", f"{folder}/sales.csv", "-o", f"{folder}/model"]
    assert main([*arguments, *READER.split()]) == 0
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def shop(files, tmp_path, monkeypatch):
    """The working folder, which holds sales.csv, carts.csv and a model."""
    monkeypatch.chdir(tmp_path)
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    return tmp_path


@pytest.fixture
def run(shop, capsys):
    def run(line, status=0):
        found = main(shlex.split(line))
        printed, error = capsys.readouterr()
        assert (found, error.count("\n")) == (status, bool(status)), error
        return error or printed

    return run


@pytest.mark.parametrize("mark", [",", "->", " + "])
def test_advice_can_be_pasted(run, shop, mark):
    carts = read_baskets("sales.csv", **COLUMNS)
    lines = (f"{i};{mark.join(cart)}" for i, cart in enumerate(carts))
    (shop / "joined.csv").write_text("\n".join(lines), "utf-8")
    line = "recommend model joined.csv -o out.csv"
    advice = run(line, status=2).split(" Pass ")[1].split(". Only if")[0]
    assert run(f"{line} {advice}") == "Wrote the lists of 950 carts to out.csv.\n"


def test_carts_with_no_known_item_are_counted(run, shop):
    (shop / "odd.csv").write_text("what,else\npenne,what\nwhat\n")
    assert "no item in 2 of them" in run("recommend model odd.csv -o out.csv")


def test_an_empty_file_excludes_nothing(run, shop):
    (shop / "none.csv").touch()
    run("related model -o all.csv")
    run("related model -o out.csv --exclude none.csv")
    assert read_table(shop / "out.csv") == read_table(shop / "all.csv")


def test_fit_and_update_give_the_models_of_the_library(run, shop):
    sales, carts = (
        read_baskets(f"{name}.csv", **COLUMNS) for name in ("sales", "carts")
    )
    model = skdpp.BasketRecommender(random_state=0).fit(sales)
    assert rows_of(skdpp.load("model"), carts, 3) == rows_of(model, carts, 3)
    before, expected = (
        (shop / "model").read_bytes(),
        rows_of(model.partial_fit(carts), carts, 3),
    )
    run(f"fit carts.csv {READER} --update model -o newer --jobs 1")
    assert (shop / "model").read_bytes() == before
    run(f"fit carts.csv {READER} --update model")
    for name in "model", "newer":
        assert rows_of(skdpp.load(name), carts, 3) == expected
        assert skdpp.load(name).n_jobs is None


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.jsonl"])
def test_recommend_writes_every_chunk(run, shop, name, monkeypatch):
    monkeypatch.setattr(recommend, "CHUNK_ROWS", 20)
    run(f"recommend model carts.csv {READER} -k 3 -o {name}")
    carts = read_baskets("carts.csv", **COLUMNS)
    assert read_table(shop / name) == rows_of(skdpp.load("model"), carts, 3)


def test_carts_without_ids_are_numbered_across_chunks(run, shop, monkeypatch):
    monkeypatch.setattr(recommend, "CHUNK_ROWS", 2)
    (shop / "lines.csv").write_text("penne,pesto\ncaviar\nmuesli\n")
    run("recommend model lines.csv -k 1 -o out.parquet")
    assert [row[0] for row in read_table(shop / "out.parquet")] == [0, 1, 2]


@pytest.mark.parametrize(("header", "sep"), [(False, ","), (True, ","), (True, ";")])
def test_rules_come_from_files(run, shop, header, sep):
    model, carts = skdpp.load("model"), read_baskets("carts.csv", **COLUMNS)
    items = model.items_.tolist()
    rules = {
        "candidates": [*items[:30], "caviar"],
        "exclude": items[:3],
        "boost": {items[3]: 40.5, items[4]: 0.1},
        "groups": {item: f"aisle {i % 4}" for i, item in enumerate(items)},
    }
    for name, rule in rules.items():
        rows = rule.items() if isinstance(rule, dict) else zip(rule)
        rows = [*[["item", name][: 1 + isinstance(rule, dict)]] * header, *rows]
        text = "".join(sep.join(map(str, row)) + "\n" for row in rows)
        (shop / f"{name}.csv").write_text(text, "utf-8-sig")
    options = " ".join(f"--{name} {name}.csv" for name in rules)
    more = "--max-per-group 1 --new-only --diversity 0.3"
    run(f"recommend model carts.csv {READER} {options} {more} -k 3 -o out.csv")
    view = model.with_rules(**rules, max_per_group=1, new_only=True)
    assert read_table(shop / "out.csv") == rows_of(view, carts, 3, diversity=0.3)


@pytest.mark.parametrize(
    ("option", "text", "cause"),
    [
        ("--exclude", "pesto,recalled\n", "one column"),
        ("--exclude", "pesto;recalled\n", "one column"),
        ("--stock", "caviar\n", "No item"),
        ("--boost", "pesto\n", "two columns"),
        ("--boost", "pesto,2\npenne,much\n", "'much'"),
        ("--boost", "pesto,much\n", "'much'"),
        ("--boost", "pesto,-2\n", "got -2"),
        ("--boost", "pesto,2\npesto,3\n", "twice"),
        ("--groups", "pesto,sauce\n", "--max-per-group"),
    ],
)
def test_a_rule_file_is_never_misread(run, shop, option, text, cause):
    (shop / "rule.csv").write_text(text)
    assert cause in run(f"related model {option} rule.csv -o out.csv", status=2)
    assert not (shop / "out.csv").exists()


def test_related_lists_every_item(run, shop):
    run("related model -k 2 -o out.csv")
    model = skdpp.load("model")
    expected = [
        (item, relation, rank, *entry)
        for item in model.items_
        for relation in ("complement", "substitute")
        for rank, entry in enumerate(getattr(model, f"{relation}s")(item, 2), 1)
    ]
    assert len(expected) > 90
    assert read_table(shop / "out.csv") == expected


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"fit sales.csv {READER} -o ./sales.csv", "is an input"),
        (f"recommend model carts.csv {READER} -o link.csv", "is an input"),
        (f"recommend model carts.csv {READER} -o model", "is an input"),
        ("related model --exclude sales.csv -o sales.csv", "is an input"),
        ("related model -o out.xlsx", "must end in"),
        ("related model -o absent/out.csv", "Cannot write"),
        ("related model -o sales.csv -k 0", "whole number"),
        ("related model -o sales.csv --jobs 0", "jobs"),
        ("related carts.csv -o sales.csv", "not a skdpp model"),
        ("related absent -o sales.csv", "absent"),
        (f"recommend model carts.csv {READER} -o sales.csv --diversity 2", "diversity"),
        (f"fit sales.csv {READER}", "-o MODEL"),
        (f"fit sales.csv {READER} --update model --missing one", "keeps"),
        ("fit carts.csv --update model", "--basket order"),
        ("evaluate sales.csv --basket order --item product --test-days 3", "--time"),
    ],
)
def test_a_failed_command_changes_no_file(run, shop, line, cause):
    (shop / "link.csv").hardlink_to(shop / "carts.csv")
    before = {path: path.read_bytes() for path in shop.iterdir()}
    assert cause in run(line, status=2)
    assert {path: path.read_bytes() for path in shop.iterdir()} == before


def written(path, labels):
    output.write_table(path, [output.Field("item", labels)], [[labels]])
    return [label for (label,) in read_table(path)]


def test_only_csv_marks_formulas(tmp_path):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(1)", "\t=1", "\r=1", " =1", '=f("a,b")']
    others = ["-12", "+1.5", "-1e5", "007", "a=b", "thé\nvert", "{}", "'tea"]
    labels = formulas + others
    assert written(tmp_path / "a.csv", labels) == [f"'{x}" for x in formulas] + others
    assert written(tmp_path / "a.parquet", labels) == labels
    assert written(tmp_path / "a.jsonl", labels) == labels


@pytest.mark.parametrize(
    ("labels", "in_json", "in_parquet"),
    [
        ([-1, 2**60], [-1, 2**60], [-1, 2**60]),
        ([1, 2**70], [1, 2**70], ["1", str(2**70)]),
        ([1, "a"], [1, "a"], ["1", "a"]),
        ([("a", "b")], [["a", "b"]], [["a", "b"]]),
        ([date(2024, 5, 6)], ["2024-05-06"], [date(2024, 5, 6)]),
    ],
)
def test_labels_keep_the_types_that_a_format_has(tmp_path, labels, in_json, in_parquet):
    assert written(tmp_path / "a.jsonl", labels) == in_json
    assert written(tmp_path / "a.parquet", labels) == in_parquet


def test_evaluate_tests_on_the_last_days(run):
    report = json.loads(run(f"evaluate sales.csv {READER} --json"))
    train, test = split_by_time(read_baskets("sales.csv", **COLUMNS), test_days=14)
    test, scores = [order for order in test if len(order) > 1], report["scores"]
    for name, model in {
        "BasketRecommender": skdpp.load("model"),
        "History": HistoryBaseline(),
    }.items():
        expected = evaluate_completion(model.fit(train), test, missing="any")
        assert scores[name] == pytest.approx(expected)
    assert [*report["differences"]] == [
        "History",
        "EASE",
        "Co-occurrence",
        "Popularity",
    ]
    for name, leads in report["differences"].items():
        lead = scores["BasketRecommender"]["p@10"] - scores[name]["p@10"]
        assert leads["p@10"]["mean"] == pytest.approx(lead)
        assert leads["p@10"]["low"] < lead < leads["p@10"]["high"]


def test_the_interval_is_students_over_whole_clusters():
    values = np.random.default_rng(0).normal(size=12)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    for copies in 1, 5:  # Copies of a customer's cart are no further evidence.
        found = interval(values.repeat(copies), np.arange(12).repeat(copies))
        assert (found["low"], found["high"]) == pytest.approx(expected)
    assert interval(values, np.zeros(12, int))["low"] is None


def test_only_a_terminal_gets_a_progress_bar(shop, monkeypatch):
    for is_terminal in True, False:
        screen = io.StringIO()
        screen.isatty = lambda answer=is_terminal: answer
        monkeypatch.setattr(sys, "stderr", screen)
        assert main(["related", "model", "-o", "out.csv"]) == 0
        assert ("0/90" in screen.getvalue()) == is_terminal


@pytest.mark.parametrize("command", ["", "fit", "recommend", "related", "evaluate"])
def test_every_command_has_a_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([*command.split(), "--help"])
    assert capsys.readouterr().out.startswith(f"usage: skdpp {command}")
