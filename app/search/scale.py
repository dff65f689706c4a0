"""What a model's cosines mean. One's lie around 0.1 and another's around 0.8.

So ranking and the gate work with a cosine's strength: 0 is what nonsense reaches among a handful
of titles, and 1 is what a paraphrase reaches. Each model is measured on the texts below.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from psycopg.types.json import Jsonb

from app.context import Snip
from app.embedding.encoder import Encoder
from app.vectors.models import Model, encoder_for

_PARAPHRASES = {
    "yearly financial results": "Annual report and accounts",
    "terminal basics": "Getting started with the command line",
    "talk to someone about buying": "Contact our sales team",
    "coats": "Spring sale: 20% off all jackets",
    "personal data": "Privacy policy",
    "event agenda": "Conference schedule and speakers",
    "changelog": "Release notes",
    "caesar": "A short history of the Roman Empire",
    "home loan": "Mortgage calculator",
    "rail timetable": "Train times to the airport",
    "how the startup began": "Interview with the founder. She talks about her first customers.",
    "typing": "Wireless keyboard, black",
    "jabs": "Vaccination advice for travellers",
    "who won the vote": "Election results by region",
    "slow sql": "Database tuning. How indexes and query plans affect an application's speed.",
    "charity work": "Volunteer with us",
    "camera lessons": "Photography course for beginners",
    "vehicle cover": "Car insurance quotes",
    "biochemistry": "Protein folding explained",
    "where to stay": "Hotels and guest houses",
}
_NONSENSE = (
    *("how do clouds taste on a tuesday", "purple gravel sings", "why is my ladder jealous"),
    *("who knitted the moon", "when do spoons hibernate", "marzipan thunder", "elbow", "wobble"),
    *("can a puddle retire", "velvet anchor soup", "sleepy granite trombone", "lantern"),
    *("where do echoes nest", "is fog older than cheese", "pickled horizon", "qzvhx kdlwp"),
)
_UNRELATED_IN_OTHER_SCRIPTS = {
    "Когда открыли новый мост": "Рецепт яблочного пирога",
    "Как настроить принтер": "История Римской империи",
    "新桥什么时候开通": "苹果派的做法",
    "如何设置打印机": "罗马帝国的历史",
}
_NARROWEST = 0.01


class Scale(NamedTuple):
    nonsense: float
    paraphrase: float
    multilingual: bool  # one that is not finds all text in another script alike

    def strength(self, cosines: NDArray[np.float64]) -> NDArray[np.float64]:
        return (cosines - self.nonsense) / (self.paraphrase - self.nonsense)

    def cosine(self, strength: float) -> float:
        return self.nonsense + strength * (self.paraphrase - self.nonsense)


# What `measure_scale` gives, to spare a new database's first search the wait.
KNOWN = {"sentence-transformers/all-mpnet-base-v2": Scale(0.114, 0.5, False)}
# For a model that cannot be run, and so not measured: every cosine is strong.
UNMEASURED = Scale(-1, -0.5, True)


def measure_scale(encoder: Encoder) -> Scale:
    def cosines(queries: list[str], texts: dict[str, str]) -> NDArray[np.float32]:
        return encoder.encode_queries(queries) @ encoder.encode_documents([*texts.values()]).T

    english = cosines([*_PARAPHRASES, *_NONSENSE], _PARAPHRASES)
    paraphrase = float(np.median(english.diagonal()))
    nonsense = float(np.median(english[len(_PARAPHRASES) :].max(axis=1)))
    other = cosines([*_UNRELATED_IN_OTHER_SCRIPTS], _UNRELATED_IN_OTHER_SCRIPTS).diagonal().mean()
    multilingual = bool(other < (nonsense + paraphrase) / 2)
    return Scale(nonsense, max(paraphrase, nonsense + _NARROWEST), multilingual)


def stored_scale(model: Model) -> Scale | None:
    if model.gate and "nonsense" in model.gate:
        return Scale._make(model.gate[name] for name in Scale._fields)
    return KNOWN.get(model.name)


def learn_scale(snip: Snip, model: Model) -> None:
    """Measures a model, and stores the result for every search after this."""
    scale = measure_scale(encoder_for(snip, model))
    with snip.database.transaction() as conn:
        conn.execute(
            "UPDATE snip.models SET gate = coalesce(gate, '{}') || %s WHERE id = %s",
            [Jsonb(scale._asdict()), model.id],
        )
