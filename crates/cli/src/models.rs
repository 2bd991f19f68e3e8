//! Opens the model that a command names.

use std::path::Path;

use anyhow::Result;
use tallyboost::Loaded;

use crate::terminal::Console;

/// Loads a model of any format, and passes on what its import has to say.
pub fn load(path: &Path, console: Console) -> Result<Loaded> {
    let loaded = tallyboost::load(path)?;
    let file = path.display();
    console.warn(loaded.notes.iter().map(|note| format!("{file}: {note}")));
    Ok(loaded)
}
