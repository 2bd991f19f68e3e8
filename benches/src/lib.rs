//! Kernel benchmarks and the comparison with other libraries.
