//! Importing and exporting, through the public API.

mod fixtures;
