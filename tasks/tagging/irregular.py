"""Irregular English verb and noun forms, many of which are missing from the training data."""

# The base form, the past tense and, where it differs, the past participle.
_VERBS = """
arise arose arisen, awake awoke awoken, bear bore borne, beat beat beaten, become became become,
begin began begun, behold beheld, bend bent, bid bade bidden, bind bound, bite bit bitten, bleed bled,
blow blew blown, break broke broken, breed bred, bring brought, build built, burn burnt, buy bought,
catch caught, choose chose chosen, cling clung, come came come, creep crept, deal dealt, dig dug, dive dove,
do did done, draw drew drawn, dream dreamt, drink drank drunk, drive drove driven, dwell dwelt,
eat ate eaten, fall fell fallen, feed fed, feel felt, fight fought, flee fled, fling flung, fly flew flown,
forbid forbade forbidden, forget forgot forgotten, forsake forsook forsaken, freeze froze frozen,
give gave given, go went gone, grind ground, grow grew grown, hang hung, hear heard, hide hid hidden,
hold held, keep kept, kneel knelt, know knew known, lay laid, lead led, lean leant, leap leapt,
learn learnt, lend lent, lie lay lain, light lit, make made, mean meant, pay paid, plead pled,
ride rode ridden, ring rang rung, rise rose risen, run ran run, see saw seen, seek sought, sell sold,
send sent, shake shook shaken, shine shone, shoot shot, shrink shrank shrunk, sing sang sung,
sink sank sunk, sit sat, slay slew slain, sleep slept, slide slid, sling slung, smell smelt,
speak spoke spoken, speed sped, spell spelt, spend spent, spill spilt, spin spun, spit spat, spoil spoilt,
spring sprang sprung, stand stood, steal stole stolen, stick stuck, sting stung, stink stank stunk,
stride strode stridden, strike struck stricken, string strung, strive strove striven, swear swore sworn,
sweep swept, swell swelled swollen, swim swam swum, swing swung, take took taken, teach taught,
tear tore torn, tell told, think thought, throw threw thrown, tread trod trodden, wake woke woken,
wear wore worn, weave wove woven, weep wept, wind wound, wring wrung, write wrote written,
befall befell befallen, foresee foresaw foreseen, foretell foretold, forgive forgave forgiven,
mislead misled, mistake mistook mistaken, misunderstand misunderstood, outgrow outgrew outgrown,
overcome overcame overcome, overhear overheard, override overrode overridden, oversee oversaw overseen,
overtake overtook overtaken, overthrow overthrew overthrown, rebuild rebuilt, repay repaid,
rewrite rewrote rewritten, undergo underwent undergone, undertake undertook undertaken, undo undid undone,
uphold upheld, withdraw withdrew withdrawn, withhold withheld, withstand withstood
"""
_NOUNS = """
alumnus alumni, analysis analyses, appendix appendices, axis axes, bacterium bacteria, calf calves,
crisis crises, criterion criteria, diagnosis diagnoses, elf elves, foot feet, fungus fungi, goose geese,
half halves, hoof hooves, hypothesis hypotheses, index indices, knife knives, larva larvae, leaf leaves,
loaf loaves, louse lice, matrix matrices, mouse mice, nucleus nuclei, ox oxen, phenomenon phenomena,
scarf scarves, self selves, shelf shelves, stimulus stimuli, thesis theses, thief thieves, tooth teeth,
wife wives, wolf wolves
"""


def irregular_forms() -> dict[str, str]:
    """Return a map from UPOS, Penn tag and word form (joined by tabs) to the lemma."""
    lemmas: dict[str, str] = {}
    for entries, tags in ((_VERBS, "VERB\tVBD"), (_VERBS, "VERB\tVBN"), (_NOUNS, "NOUN\tNNS")):
        for lemma, *forms in map(str.split, entries.split(",")):
            lemmas |= {f"{tags}\t{form}": lemma for form in forms}
    return lemmas
