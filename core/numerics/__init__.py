"""Array routines that several methods share."""

# numba flags that let sums vectorise, without assuming away NaN as plain `fastmath` does.
VECTORISE = {"reassoc", "contract", "nsz", "arcp"}
# In such loops, `a[i] = min(a[i], b)` becomes a masked store, which takes four times as long as
# `np.minimum` on AMD processors.
