"""Finding, opening and timing each kind of processor. `base` says what a kind provides, and `registry` lists them."""
