"""Array routines that several methods share."""

# numba flags that let sums vectorise, without assuming away NaN as plain `fastmath` does.
VECTORISE = {"reassoc", "contract", "nsz", "arcp"}
