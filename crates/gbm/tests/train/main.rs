//! Tests of training, through the public API and with plain arrays.

mod constraints;
mod data;
mod encodings;
mod labels;
mod normal;
mod objectives;
mod odd_input;
mod reproducible;
mod sampling;
mod splits;
mod survival;
mod values;
mod vector_leaves;
mod workflow;
