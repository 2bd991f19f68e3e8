//! Exact, vectorised gradient histograms.
