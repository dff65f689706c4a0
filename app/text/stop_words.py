"""Words that say little in a query. They are indexed like any other, for "The Who"."""

from collections.abc import Iterable

_BY_LANGUAGE = {
    "english": """a about after all also am an and any are as at be because been before being but
        by can could did do does doing during each for from had has have having he her his how i
        if in into is it its many me much my no not of on or our she should so some such than that
        the their them then there these they this those to was we were what when where which while
        who whom whose why will with would you your""",
    "german": """aber als am an auch auf aus bei das dass dem den der des die ein eine einem einen
        einer eines er es fur hat ich im in ist mit nach nicht oder sich sie sind uber um und vom
        von wann war warum was welche welchem welchen welcher welches wer werden wie wird wo wurde
        zu zum zur""",
    "spanish": """a al como con cual cuales cuando cuantas cuantos de del donde el en era es fue ha
        la las lo los o para por que quien se son su sus un una y""",
    "french": """a au aux avec ce ces comment d dans de des du elle en est et il je l la le les
        ou par pour qu quand que quel quelle qui se son sont sur un une""",
    "italian": "a al che chi come con da dei del della di e gli i il in la le lo per si su un una",
    "portuguese": "a ao as como da das de do dos e em na no o os ou para por qual que se um uma",
    "dutch": "aan bij dat de die een en het hoe in is met naar of op te van voor waar wat wie zijn",
}
# These cannot be mistaken for a word of another language, so they hold for all.
_EVERYWHERE = """com org www http https а был была были было в во где для за и из к как какая какие
    какой когда кто на не о от по почему с сколько у что это"""

_STOP_WORDS = {
    language: frozenset(f"{words} {_EVERYWHERE}".split())
    for language, words in {**_BY_LANGUAGE, "": ""}.items()
}


def stop_words(language: str) -> frozenset[str]:
    return _STOP_WORDS.get(language, _STOP_WORDS[""])


def language_of(words: Iterable[str], expected: str) -> str:
    """The expected language, unless these folded words are plainly a sentence in another one."""
    present = set(words)
    likeliest = max(_STOP_WORDS, key=lambda language: len(_STOP_WORDS[language] & present))
    lead = len(_STOP_WORDS[likeliest] & present) - len(stop_words(expected) & present)
    return likeliest if lead >= 2 else expected
