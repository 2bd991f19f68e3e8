//! What training learns from summaries of rows that merge exactly, whichever back end makes them.

pub mod categories;
pub mod quantile;
pub mod sampling;
pub mod scores;

pub fn add(mut sums: Vec<u64>, others: Vec<u64>) -> Vec<u64> {
    sums.iter_mut().zip(others).for_each(|(sum, other)| *sum += other);
    sums
}
