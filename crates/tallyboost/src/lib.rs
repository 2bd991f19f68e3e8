//! Fast, reproducible gradient-boosted trees, from table to model.
