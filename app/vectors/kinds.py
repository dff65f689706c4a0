"""The kinds of index that an owner can have: how each is defined, and how it is asked."""

import math
from typing import NamedTuple

from app import limits

_LARGEST_EF_SEARCH = 1_000


class Kind(NamedTuple):
    method: str
    form: str  # what is indexed of a {vector}; {schema} prefixes pgvector's names
    operator_class: str
    operator: str
    build_bytes: int  # of memory, for each vector

    def expression(self, vector: str, schema: str = "") -> str:
        return self.form.format(vector=vector, schema=schema)

    def distance(self, vector: str) -> str:
        """Exactly the index's expression and operator: the planner takes no other."""
        return f"{self.expression('embedding')} {self.operator} (SELECT {self.expression(vector)})"

    def options(self, vectors: int) -> str:
        if self.method == "ivfflat":
            return f"lists = {_lists(vectors)}"
        return "m = 24, ef_construction = 96"

    def scan_settings(self, vectors: int, rows: int, *, with_leftovers: bool = False) -> str:
        """For a scan that is to give about `rows` rows.

        `with_leftovers` takes rows past the widest search from what that passed on its way.
        """
        if self.method == "ivfflat":
            probes = math.ceil(_lists(vectors) * min(1, rows / 220))  # fewer miss recall 0.99
            settings = {"probes": str(probes)}
        else:
            settings = {
                "ef_search": str(min(rows, _LARGEST_EF_SEARCH)),
                # At either limit a scan goes on with its leftovers.
                "max_scan_tuples": str(1 if with_leftovers else max(20_000, 50 * rows)),
                "scan_mem_multiplier": "8",
            }
        settings["iterative_scan"] = "relaxed_order"
        return ";".join(f"SET LOCAL {self.method}.{k} = {v}" for k, v in settings.items())


def _lists(vectors: int) -> int:
    return max(1, math.isqrt(vectors))


_BITS = f"{{schema}}binary_quantize({{vector}})::bit({limits.DIMENSIONS})"
_HALVES = f"{{vector}}::{{schema}}halfvec({limits.DIMENSIONS})"

DEFAULT_KIND = "hnsw-bits"
NARROW_KIND = "hnsw-halfvec"  # for vectors whose signs tell little
KINDS = {
    DEFAULT_KIND: Kind("hnsw", _BITS, "bit_hamming_ops", "<~>", 1_400),
    NARROW_KIND: Kind("hnsw", _HALVES, "halfvec_ip_ops", "<#>", 2_900),
    "hnsw-vector": Kind("hnsw", "{vector}", "vector_ip_ops", "<#>", 4_400),
    "ivfflat": Kind("ivfflat", "{vector}", "vector_ip_ops", "<#>", 3_200),
}
