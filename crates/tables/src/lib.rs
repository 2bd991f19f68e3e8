//! Reads CSV, Parquet and libsvm files into typed columns.
