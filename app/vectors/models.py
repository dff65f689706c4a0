"""Which models the database holds vectors for."""

from typing import Any, NamedTuple

from app.context import Snip
from app.database.connection import Connection
from app.embedding.encoder import Encoder

COLUMNS = "id, name, revision, dimensions, state, gate"


class Model(NamedTuple):
    id: int
    name: str
    revision: str | None  # None until the model is first loaded
    dimensions: int | None
    state: str  # "active" serves searches; "next" is being filled by a switch
    gate: dict[str, Any] | None


def models_in_use(conn: Connection, default_name: str) -> list[Model]:
    """The active model, then the next one if a switch is under way. May write."""
    select = f"SELECT {COLUMNS} FROM snip.models WHERE state <> 'retired' ORDER BY state"
    rows = conn.execute(select).fetchall()
    if not rows:
        conn.execute(
            "INSERT INTO snip.models (name, state) VALUES (%s, 'active') ON CONFLICT DO NOTHING",
            [default_name],
        )
        rows = conn.execute(select).fetchall()
    # Until it has been loaded once, a mistyped SNIP_MODEL can still be mended.
    return [m if m.revision else m._replace(name=default_name) for m in map(Model._make, rows)]


def active_model(conn: Connection) -> Model | None:
    """As this transaction sees it. None until something has been stored."""
    row = conn.execute(f"SELECT {COLUMNS} FROM snip.models WHERE state = 'active'").fetchone()
    return Model._make(row) if row else None


def current_models(snip: Snip) -> list[Model]:
    return snip.database.write(lambda conn: models_in_use(conn, snip.settings.model))


def encoder_for(snip: Snip, model: Model) -> Encoder:
    """Loads a model. The first load records its exact revision, for every process after it."""
    if model.revision is None:
        loaded = snip.load_encoder(snip.settings, model.name, None)
        with snip.database.transaction() as conn:
            conn.execute(
                "UPDATE snip.models SET name = %s, revision = %s, dimensions = %s"
                " WHERE id = %s AND revision IS NULL",
                [loaded.name, loaded.revision, loaded.dimensions, model.id],
            )
            select = f"SELECT {COLUMNS} FROM snip.models WHERE id = %s"
            row = conn.execute(select, [model.id]).fetchone()
        if row is None:  # a switch has just replaced it
            return loaded
        model = Model._make(row)
    return snip.load_encoder(snip.settings, model.name, model.revision)


def active_encoder(snip: Snip) -> tuple[int, Encoder]:
    """The active model's id and encoder, which searches then start with."""
    model = current_models(snip)[0]
    snip.last_encoder = model.id, encoder_for(snip, model)
    return snip.last_encoder
