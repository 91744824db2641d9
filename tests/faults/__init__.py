"""Each fault in many spellings, beside twins that are right.

A module's `FAULTS` maps a subject to the labels that show its fault, the inputs at fault, and their
twins. A label is a rule's id, alone or with one fact, as in `staged-copy scalar=True`. `@` makes a
name unique, so that many inputs can share one scan.
"""
