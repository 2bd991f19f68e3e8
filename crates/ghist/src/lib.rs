//! Column views, exact cuts and the bin index for histogram tree learners.

#![forbid(unsafe_code)]

mod schema;
mod view;

pub use schema::{Absent, Categories, Field, Kind, Schema};
pub use view::{Column, Csr, CsrBuf, Element, Features, ViewError};
