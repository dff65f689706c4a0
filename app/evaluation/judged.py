"""Reads judged queries: a BEIR folder, or a CSV of queries and their right codes."""

import csv
import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeVar

import orjson

from app import limits
from app.errors import SnipError
from app.links.model import LinkInput

T = TypeVar("T")

_QRELS = "qrels.tsv", "qrels/test.tsv", "qrels/dev.tsv"
_QUERY_COLUMNS = "query", "question", "q"
_CODE_COLUMNS = "code", "codes"


class Question(NamedTuple):
    text: str
    right: dict[str, int]  # grades by code or document id; empty if nothing answers it


@contextmanager
def _reading(path: Path, shape: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise SnipError("invalid_file", f"{path} is missing. It should hold {shape}.") from None
    except (ValueError, LookupError, TypeError, AttributeError, csv.Error) as error:
        cause = str(error).partition("\n")[0]
        raise SnipError("invalid_file", f"{path} should hold {shape} ({cause}).") from None


def _json_lines(path: Path, make: Callable[[str, str, str], T]) -> Iterator[T]:
    with _reading(path, "JSON Lines with _id and text"), path.open(encoding="utf-8-sig") as file:
        for record in map(orjson.loads, filter(str.strip, file)):
            yield make(str(record["_id"]), record.get("title") or "", record.get("text") or "")


def _as_link(name: str, title: str, text: str) -> LinkInput:
    # The id stays out of the code and the URL, where its words would give answers away.
    return LinkInput(
        url=f"https://0.invalid/{hashlib.sha256(name.encode()).hexdigest()[:40]}",
        title=title[: limits.TITLE],
        notes=text[: limits.NOTES],
        metadata={"id": name},
    )


def beir_links(folder: Path) -> Iterator[LinkInput]:
    return _json_lines(folder / "corpus.jsonl", _as_link)


def _grades(folder: Path) -> dict[str, dict[str, int]]:
    path = next(filter(Path.exists, (folder / name for name in _QRELS)), folder / _QRELS[0])
    grades: dict[str, dict[str, int]] = defaultdict(dict)
    with _reading(path, "query-id, corpus-id and score, separated by tabs"):
        for number, line in enumerate(path.read_text("utf-8-sig").strip().split("\n")):
            query, document, grade = line.split("\t")
            is_header = number == 0 and grade.isalpha()
            if not is_header and int(grade) > 0:
                grades[query][document] = int(grade)
    return grades


def beir_questions(folder: Path) -> list[Question]:
    """The queries that have a right answer."""
    grades = _grades(folder)
    questions = _json_lines(
        folder / "queries.jsonl",
        lambda name, _, text: Question(text[: limits.QUERY], grades.get(name, {})),
    )
    return [question for question in questions if question.right and question.text.strip()]


def csv_questions(path: Path) -> list[Question]:
    """One row for each right code. A query with no code is one that nothing answers."""
    right: dict[str, dict[str, int]] = defaultdict(dict)
    shape = "CSV with the columns query, code and, if you like, grade"
    with _reading(path, shape), path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file, restval="", skipinitialspace=True)
        rows.fieldnames = header = [name.strip().lower() for name in rows.fieldnames or []]
        query, code = (
            next((name for name in names if name in header), None)
            for names in (_QUERY_COLUMNS, _CODE_COLUMNS)
        )
        if not query or not code:
            raise ValueError("its first line does not name them")
        for row in rows:
            if text := row[query].replace("\0", "").strip()[: limits.QUERY]:
                grades, grade = right[text], int(row.get("grade") or 1)
                if grade > 0:
                    grades.update({c.strip(): grade for c in row[code].split("|") if c.strip()})
    return [Question(*item) for item in right.items()]
