"""A user's SavedModels. Internal.

`inspect`, `check`, `diff` and `grid` each take models and return a Run. Data goes one way below them: `savedmodel`
reads a model, `inputs` makes requests for it, `search` finds those that reach all of it, `runs` has a worker put them
to one of the `loaders`, and `agreement` turns what came back into findings.
"""
