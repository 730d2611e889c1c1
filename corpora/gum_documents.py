"""The documents of GUM whose texts are openly licensed. The corpus as a whole is non-commercial."""

_BY_GENRE = {
    "train": {
        "academic": "art census economics enjambment epistemic games huh implicature lighting mutation "
        "replication salinity theropod thrones",
        "bio": "bernoulli chao enfant fillmore galois goode gordon hadid higuchi holt jerome marbles "
        "moreau nida padalecki theodorus",
        "interview": "ants brotherhood chomsky cocktail daly dungeon herrick licen mcguire mckenzie messina"
        " onion peres shalev stardust",
        "news": "afghan asylum clock crane defector election expo flag hackers ie9 imprisoned korea "
        "lanterns questionnaire soccer stampede taxes warhol warming worship",
        "speech": "floyd maiden nixon remarks telescope trump",
        "textbook": "anthropology cognition entrepreneurship grit history sociology spacetime stats",
        "vlog": "appearance college covid exams hair hiking lipstick mermaid pizzeria pregnant wine",
        "voyage": "chatham cleveland cuba fortlee guadeloupe isfahan lodz merida phoenix socotra "
        "sydfynske thailand tulsa york",
    },
    "dev": {
        "academic": "exposure librarians",
        "bio": "byron emperor",
        "interview": "cyclone gaming",
        "news": "homeopathic iodine",
        "speech": "impeachment inauguration",
        "textbook": "governments labor",
        "vlog": "portland radiology",
        "voyage": "athens coron",
    },
}
SPLITS = {
    f"dep/GUM_{genre}_{name}.conllu": split
    for split, genres in _BY_GENRE.items()
    for genre, names in genres.items()
    for name in names.split()
}
"""The split of each file, by its path in GUM's repository."""
