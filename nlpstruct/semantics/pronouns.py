"""The personal pronouns of English."""

_FORMS = {
    "I": "i me my mine myself",
    "we": "we us our ours ourselves",
    "you": "you your yours yourself yourselves thou thee thy thine",
    "he": "he him his himself",
    "she": "she her hers herself",
    "it": "it its itself",
    "they": "they them their theirs themselves",
}
THIRD_PERSON = ("he", "she", "it", "they")
_SUBJECT_FORMS = {form: subject for subject, forms in _FORMS.items() for form in forms.split()}


def subject_form(word: str) -> str | None:
    """Return "she" for "Her" and "herself", and so on, or None if the word is no personal pronoun."""
    return None if word in ("US", "IT") else _SUBJECT_FORMS.get(word.lower())
