"""Several rows for one link become one."""

from typing import Any

from app import limits

Fields = dict[str, Any]  # a valid link's fields, None where blank, and its `vectors`

_EMBEDDED = ("url", "title", "notes", "tags")


def merge(lower: Fields, higher: Fields) -> Fields:
    """`higher` wins, with its blanks filled. Rows without a code pool their tags and notes.

    Raises ValueError if what is pooled would pass a limit.
    """
    merged = {name: lower[name] if value is None else value for name, value in higher.items()}
    if lower["code"] is None and higher["code"] is None:
        if lower["tags"] and higher["tags"]:
            merged["tags"] = list(dict.fromkeys(lower["tags"] + higher["tags"]))
            if len(merged["tags"]) > limits.TAGS:
                raise ValueError(f"tags: more than {limits.TAGS}, with this URL's other rows")
        if lower["notes"] and higher["notes"]:
            known = f"\n\n{higher['notes']}\n\n" in f"\n\n{lower['notes']}\n\n"
            merged["notes"] = lower["notes"] + ("" if known else f"\n\n{higher['notes']}")
            if len(merged["notes"]) > limits.NOTES:
                raise ValueError(f"notes: past {limits.NOTES} characters, with this URL's others")
    # Vectors stand only for the text that they came with.
    fitting = (row for row in (higher, lower) if all(row[f] == merged[f] for f in _EMBEDDED))
    merged["vectors"] = next((row["vectors"] for row in fitting if row["vectors"]), None)
    return merged
