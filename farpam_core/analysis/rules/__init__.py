"""Rules: "after a and then b, c follows".

    find         the rules that a user asks for
    defaults     what the options mean for some records, where they are left out or are globs
    counting     searches for the plain rules, whose conditions are only events
    given        counts rules that are given
    _counting    the kernel of both, with `chance.pxi` and `given.pxi`
    before       the rules that end in an onset, for `rules` and `mine` alike
    chance       how often a label would follow by chance
    verdict      which rules are telling
    qualified    the rules with a count or an absence, which `repeats` and `absences` propose as `candidates`
    history      when each label last came, for those two
    together     labels that always come together
    folding      folds near-copies under the best of them (kernel: `_folding`)

A rule's *confidence* is the share of its condition's occurrences that its label followed. Its *lift* is that
over the *chance* that the label follows a random time in the same entities.
"""
