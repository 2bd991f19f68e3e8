//! Gradient-boosted tree ensembles: the model, scoring, files and training.
