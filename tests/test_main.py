import os
import re
import shlex
import subprocess
import sys

import pytest
from sklearn.pipeline import make_pipeline

from skdpp import BasketEncoder, BasketRecommender
from skdpp.__main__ import main
from skdpp.baselines import CooccurrenceBaseline, PopularityBaseline
from skdpp.datasets import make_baskets
from skdpp.metrics import evaluate_completion

PAIRS = [("pasta", "pesto"), ("tea", "milk"), ("jam", "bread")] * 10
PAIRS += [pair[::-1] for pair in PAIRS]  # Or the columns would look like id and item.
LINES = "".join(f"{first},{second}\n" for first, second in PAIRS)
ROWS = "".join(f"{i},{item}\n" for i, pair in enumerate(PAIRS) for item in pair)


@pytest.fixture
def run(capsys):
    def run(*arguments):
        status = main(list(map(str, arguments)))
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def saved(tmp_path):
    def saved(text, encoding="utf-8"):
        path = tmp_path / "sales.csv"
        path.write_bytes(text.encode(encoding))
        return path

    return saved


def table(output):
    rows = re.findall(r"^  (\S+)((?: +\d+\.\d\d){5})$", output, re.MULTILINE)
    return {name: list(map(float, figures.split())) for name, figures in rows}


def error_of(result):
    status, output, error = result
    assert (status, output, error.count("\n")) == (2, "", 1)
    return error


def test_without_a_file_baskets_are_generated(run):
    status, output, error = run()
    assert (status, error) == (0, "")
    assert output.startswith("Generated baskets")
    mpr = {name: figures[0] for name, figures in table(output).items()}
    assert mpr["BasketRecommender"] > mpr["Co-occurrence"] > mpr["Popularity"]


def test_all_models_follow_the_protocol(run, saved):
    baskets = make_baskets(300, random_state=0)
    output = run(saved("\n".join(map(",".join, baskets))))[1]
    kept = [basket for basket in baskets if len(basket) > 1]
    train = [basket for i, basket in enumerate(kept) if i % 5 != 4]
    for name, model in {
        "BasketRecommender": BasketRecommender(missing="one", random_state=0),
        "Co-occurrence": make_pipeline(BasketEncoder(), CooccurrenceBaseline()),
        "Popularity": make_pipeline(BasketEncoder(), PopularityBaseline()),
    }.items():
        expected = evaluate_completion(model.fit(train), kept[4::5])
        assert table(output)[name] == pytest.approx([*expected.values()], abs=0.0051)


def test_suggestions_are_named(run, saved):
    output = run(saved(LINES))[1]
    assert "  tea\n    -> milk (" in output
    assert "  pasta\n    with:    pesto" in output


def test_unseen_items_are_misses_for_every_model(run, saved):
    output = run(saved("tea,milk\n" * 4 + "tea,jam,bread\n"))[1]
    assert [figures[-1] for figures in table(output).values()] == [33.33] * 4
    assert "Items in no training basket (2)" in output


@pytest.mark.parametrize(
    ("text", "encoding", "remedy"),
    [
        ("Order,Product\n" + ROWS, "utf-8", "--basket Order --item Product"),
        ("Order no,Item\n" + ROWS, "utf-8", "--basket 'Order no' --item Item"),
        (ROWS, "utf-8", "--basket 0 --item 1"),
        (LINES.replace("tea", "thé"), "cp1252", "--encoding cp1252"),
        ("tea,milk,jam\n" + "1,1,0\n0,1,1\n" * 30, "utf-8", "--layout one-hot"),
        ("# Sales\n" + LINES, "utf-8", "--skip-rows 1"),
        ("a\tb|c\nb|c\ta\n" * 30, "utf-8", "--sep tab"),
        (
            "".join(f"{i},{line}\n" for i, line in enumerate(LINES.split())),
            "utf-8",
            "--skip-columns 1",
        ),
    ],
    ids=["long", "spaced", "bare", "cp1252", "one-hot", "title", "sep", "numbered"],
)
def test_the_remedy_in_an_error_works(run, saved, text, encoding, remedy):
    path = saved(text, encoding)
    assert remedy in error_of(run(path))
    status, output, _ = run(path, *shlex.split(remedy))
    assert status == 0
    assert ": 60 baskets" in output


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("", "", "holds no baskets"),
        ("tea,milk\n", "", "At least 5 baskets"),
        ("tea\nmilk\n" * 9, "", "the file has 0"),
        (LINES, "--item a", "columns ['a']"),
        (LINES, "--basket a --item A", "a column of its own"),
        (LINES, "--basket sep --item skip_rows", "['sep', 'skip_rows']"),
        (LINES, "--encoding klingon", "--encoding: 'klingon'"),
        (LINES, "--sep ::", "--item-sep"),
        (LINES, "--skip-rows -1", "--skip-rows: must be"),
        (LINES, "--colour", "See skdpp --help"),
    ],
    ids=range(10),
)
def test_errors_are_one_line(run, saved, text, options, expected):
    assert expected in error_of(run(saved(text), *options.split()))


def test_a_file_is_needed(run, tmp_path):
    assert "Cannot open" in error_of(run(tmp_path / "absent\n.csv"))
    assert "Cannot open" in error_of(run(tmp_path))
    assert "Pass FILE" in error_of(run("--sep", ","))


def test_control_characters_stay_text(run, saved):
    output = run(saved(LINES.replace("tea", "\x1b[2Jt\x07e\u202e\x9ba")))[1]
    assert r"\x1b[2Jt\x07e\u202e\x9ba" in output
    assert output.replace("\n", "").isprintable()


def test_the_command_runs_on_an_ascii_terminal(saved):
    done = subprocess.run(
        [sys.executable, "-m", "skdpp", saved(LINES.replace("tea", "thé"))],
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        capture_output=True,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert rb"th\xe9" in done.stdout


@pytest.mark.parametrize(
    ("name", "options", "count"),
    [
        ("BreadBasket_DMS", "--basket Transaction --item Item", "9,531"),
        (
            "Groceries_dataset",
            "--basket Member_number Date --item itemDescription",
            "14,963",
        ),
        ("online_retail_2010-12-01_07", "--basket InvoiceNo --item StockCode", "757"),
        ("Market_Basket_Optimisation", "", "7,502"),
        ("Market_Basket_Optimisation_padded", "--skip-columns 1", "7,501"),
        ("basket_analysis", "--layout one-hot", "999"),
    ],
)
def test_files_as_found(run, data_dir, name, options, count):
    path = data_dir / "as-found" / f"{name}.csv"
    if options:
        assert options.split()[0] in error_of(run(path))
    status, output, error = run(path, *options.split())
    assert (status, error, len(table(output))) == (0, "", 4)
    assert f": {count} baskets" in output
