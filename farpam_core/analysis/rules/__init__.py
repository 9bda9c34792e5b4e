"""Rules: "after a and then b, c follows".

    find         the rules that a user asks for
    defaults     what the options mean for some records, where they are left out or are globs
    counting     counts the rules and judges which are telling
    _counting    its kernel, with `chance.pxi`

A rule's *confidence* is the share of its condition's occurrences that its label followed. Its *lift* is that
over the *chance* that the label follows any event at all.
"""
