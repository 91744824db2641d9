"""Questions about a finished evaluation, which several rules share."""
