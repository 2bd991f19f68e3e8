//! The files of bare numbers that the harness in `benches/peers` writes.

use std::io::Read;

use anyhow::{Context, Result};
use bytemuck::Pod;

/// A whole file, as values in this machine's byte order.
///
/// # Errors
/// If the file cannot be read.
pub fn read<T: Pod>(path: &str) -> Result<Vec<T>> {
    let mut file = std::fs::File::open(path).with_context(|| path.to_owned())?;
    let mut values = vec![T::zeroed(); file.metadata()?.len() as usize / size_of::<T>()];
    file.read_exact(bytemuck::cast_slice_mut(&mut values))?;
    Ok(values)
}
