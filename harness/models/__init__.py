"""A user's SavedModels. Internal.

`inspect`, `check`, `diff` and `grid` each take models and return a Run. Data goes one way below them: `savedmodel`
reads a model, `inputs` makes requests for it, `calls` has a worker put them to one of the `loaders`, and `answers`
turns what came back into findings.
"""
