//! Grows one decision tree from gradient histograms.
