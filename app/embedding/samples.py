"""Made-up texts of the kinds that Snip embeds: one set tunes a conversion, another checks it."""

import random

from tokenizers import Tokenizer

from app.embedding.card import Task, Text

_TUNING = """\
Spring sale landing page. campaigns, paid social. Variant B has the shorter form and no video.
Sony WH-1000XM4 wireless noise-cancelling headphones - black, 30 hr battery, $278.00
fastjson: A small, fast JSON parser for C++17 with no dependencies (MIT licence).
How to bake sourdough bread at home: starter, folding, proofing and a very hot oven
Quarterly report Q3/2025 | revenue +12.5%, churn 1.9% | finance, board, confidential
Awesome Kubernetes. devops, containers. Tools to deploy, monitor and secure a cluster.
What did the Roman army eat on the march, and who paid for it?
https://docs.example.org/v2/api/auth?lang=en#refresh_token getUserById user_name
Insulin resistance in skeletal muscle precedes type 2 diabetes by decades (p < 0.001, n = 412).
Our team's guide to remote interviews. We ask every candidate the same five questions.
The Beatles: Abbey Road (1969 album), remastered, with notes on the recording sessions
Cheap flights and hotels in Lisbon, Portugal; a weekend itinerary for families with children!
React hooks tutorial. javascript, front-end development. Learn state and effects by example.
The court held that the tenant, who had not been given notice, was entitled to damages.
Open-source library for training neural networks on images, audio and text in Python.
NBA finals game 7 highlights [video] - "the best comeback I have ever seen" 🏀
Die Stadt eröffnet im Frühjahr eine neue Bibliothek für Kinder und Jugendliche.
¿Cuál es la mejor época del año para viajar a la montaña? Recettes d'été faciles.
Как выбрать ноутбук для работы и учёбы: советы покупателю
北京的天气预报和旅游攻略。東京でおすすめのラーメン店。 서울 맛집 دليل السفر""".splitlines()

_CHECKING = """\
Newsletter sign-up form. email, growth. Embedded on the blog; code NL-2026-UK tracks it.
Canon PIXMA MX922 all-in-one inkjet printer with 35-sheet feeder, 9600 x 2400 dpi
ripgrep. command line, search tools. Recursively searches directories for a regular expression.
A beginner's guide to growing tomatoes on a balcony, from seed to harvest
Postgres indexing explained. databases, performance. When a B-tree helps and when it does not.
Vaccination lowered hospital admissions among adults over 65 in a cohort of 20,000 patients.
Who designed the first suspension bridge across the river, and when was it opened?
Brand guidelines (PDF). design, assets. Logos, colours and fonts for partners and the press.
Godot shaders. game development, graphics. A collection of water, fire and outline effects.
The central bank left interest rates unchanged on Thursday, citing slower wage growth.
Podcast episode 42: burnout, sleep and why we keep checking our phones
Laufschuhe für Kinder im Angebot. Envío gratis a partir de 50 €.""".splitlines()


def tuning_texts(task: Task, tokenizer: Tokenizer) -> list[Text]:
    """Prose, and words drawn from the model's own vocabulary to reach what the prose does not."""
    draw = random.Random(0)
    size = tokenizer.get_vocab_size()
    words = [
        tokenizer.decode([int(size * draw.random() ** 2) for _ in range(length)])
        for length in (1, 2, 3, 5, 8, 13, 21, 34) * 16
    ]
    prose = [text for kind in _in_all_lengths(task, _TUNING) for text in kind]
    return prose + _as_input(task, words, words[::-1])


def checking_texts(task: Task) -> list[list[Text]]:
    """Queries, links and long passages."""
    return _in_all_lengths(task, _CHECKING)


def _in_all_lengths(task: Task, links: list[str]) -> list[list[Text]]:
    queries = [" ".join(link.split()[: 1 + n % 5]) for n, link in enumerate(links)]
    passages = [" ".join(links[start : start + 9]) for start in range(0, len(links), 3)]
    return [_as_input(task, texts, queries) for texts in (queries, links, passages)]


def _as_input(task: Task, texts: list[str], queries: list[str]) -> list[Text]:
    """A cross-encoder gets each text with a query that fits it and with one that does not."""
    if task == "encode":
        return list(texts)
    return [*zip(queries, texts, strict=False), *zip(queries[::-1], texts, strict=False)]
