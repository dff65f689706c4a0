"""The query's vector, which is made while the keyword leg runs."""

import logging

from app.context import Snip
from app.embedding.batcher import Pending
from app.embedding.store import canonical_name
from app.errors import SnipError
from app.search.request import SearchOptions
from app.vectors.models import Model, encoder_for
from app.vectors.passages import unit_vectors
from app.vectors.scoring import Vector

log = logging.getLogger(__name__)


class Meaning:
    """Starts on the model that was last in use. The vector is always of the model asked for."""

    def __init__(self, snip: Snip, request: SearchOptions, text: str) -> None:
        self._snip = snip
        self._request = request
        self._started: dict[tuple[int, str], Pending] = {}  # by model and text
        self.failed = False
        if request.mode != "keyword" and not request.own_vector() and text and snip.last_encoder:
            model_id, encoder = snip.last_encoder
            self._started[model_id, text] = encoder.submit_query(text)

    def _given(self, vector: list[float], its_model: str | None, model: Model) -> Vector:
        if its_model and canonical_name(its_model) != model.name:
            raise SnipError("invalid_request", f"model: the model in use is {model.name}")
        try:
            given: Vector = unit_vectors([vector], model.dimensions or len(vector))[0]
        except ValueError as error:
            raise SnipError("invalid_request", f"vector: {error}") from None
        return given

    def vector(self, model: Model, text: str) -> Vector | None:
        """None if no vector is wanted, or if the encoder fails."""
        if self._request.mode == "keyword":
            return None
        if own := self._request.own_vector():
            return self._given(*own, model)
        try:
            if (model.id, text) not in self._started:
                encoder = encoder_for(self._snip, model)
                self._snip.last_encoder = model.id, encoder
                self._started[model.id, text] = encoder.submit_query(text)
            return self._started[model.id, text]()
        except SnipError as error:
            if error.code != "model_unavailable":
                raise
            log.warning("searching by words alone: %s", error)
            self.failed = True
            return None
