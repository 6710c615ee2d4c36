"""The module paths of Estimator and adanet, made to mean our objects. `table` lists them."""
