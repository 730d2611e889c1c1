"""The methods that can be compared, and the trainers behind them."""

from nlpstruct.errors import UsageError

DEFAULT_METHODS = "lo,l+i,ibt,crf,m3n,maxendnet"
TUNING_FACTORS = (1.0, 0.2, 5.0)
"""The multiples of c that tuning tries. The default comes first, so that it wins a tie."""

_GLOBAL_TRAINERS = ("ibt", "crf", "m3n", "maxendnet", "pomen")
_TRAINERS = {"lo": "local", "l+i": "local"} | {
    name + end: name for end in ("", "+rich") for name in _GLOBAL_TRAINERS
}


def trainer_of(method: str) -> str:
    if method not in _TRAINERS:
        raise UsageError(f"unknown method {method!r}: choose from {', '.join(_TRAINERS)}")
    return _TRAINERS[method]
