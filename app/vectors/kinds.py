"""The kinds of index that an owner can have: how each is defined, and how it is asked."""

import math
from typing import NamedTuple

from app import limits

_BATCH = 110
# An iterative scan goes on in batches, so one width serves every walk. LIMIT bounds them.
SCAN_SETTINGS = f"""
    SET LOCAL hnsw.iterative_scan = relaxed_order;
    SET LOCAL hnsw.ef_search = {_BATCH};
    SET LOCAL hnsw.max_scan_tuples = 500000;
    SET LOCAL hnsw.scan_mem_multiplier = 8;
"""


class Kind(NamedTuple):
    method: str
    form: str  # what is indexed of a {vector}; {schema} prefixes pgvector's names
    operator_class: str
    operator: str
    build_bytes: int  # of memory, for each vector
    candidates: int = 2 * _BATCH

    def expression(self, vector: str, schema: str = "") -> str:
        return self.form.format(vector=vector, schema=schema)

    def distance(self, vector: str) -> str:
        """Exactly the index's expression and operator: the planner takes no other."""
        return f"{self.expression('embedding')} {self.operator} (SELECT {self.expression(vector)})"

    def options(self, vectors: int) -> str:
        if self.method == "ivfflat":
            return f"lists = {_lists(vectors)}"
        return "m = 24, ef_construction = 96"

    def scan_settings(self, vectors: int, rows: int) -> str:
        """What a scan for about `rows` rows needs beyond `SCAN_SETTINGS`."""
        if self.method != "ivfflat":
            return ""
        probes = math.ceil(_lists(vectors) * min(1, rows / 240))  # fewer miss recall 0.99
        return (
            f"SET LOCAL ivfflat.probes = {probes}; SET LOCAL ivfflat.iterative_scan = relaxed_order"
        )


def _lists(vectors: int) -> int:
    return max(1, math.isqrt(vectors))


_BITS = f"{{schema}}binary_quantize({{vector}})::bit({limits.DIMENSIONS})"
_HALVES = f"{{vector}}::{{schema}}halfvec({limits.DIMENSIONS})"

DEFAULT_KIND = "hnsw-bits"
NARROW_KIND = "hnsw-halfvec"  # for vectors whose signs tell little
KINDS = {
    DEFAULT_KIND: Kind("hnsw", _BITS, "bit_hamming_ops", "<~>", 1_400, _BATCH),
    NARROW_KIND: Kind("hnsw", _HALVES, "halfvec_ip_ops", "<#>", 2_900),
    "hnsw-vector": Kind("hnsw", "{vector}", "vector_ip_ops", "<#>", 4_400),
    "ivfflat": Kind("ivfflat", "{vector}", "vector_ip_ops", "<#>", 3_200),
}
