//! Checks on an output path, made before any work that a failure would waste.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use atomic_file::AtomicFile;
use same_file::Handle;
use tallyboost::Writer;
use tallyboost::tables::Format;

use crate::signals::Hold;
use crate::terminal::Stdout;

/// Refuses an output that is one of the inputs under any name.
pub fn check_distinct<'a>(
    output: &Path,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    ensure!(
        !is_among(regular(output), inputs),
        "{} is an input, so it cannot also be the output",
        output.display()
    );
    Ok(())
}

fn is_among<'a>(output: Option<Handle>, inputs: impl IntoIterator<Item = &'a PathBuf>) -> bool {
    let open = |input: &PathBuf| {
        if input == Path::new("-") { redirected(Handle::stdin()) } else { regular(input) }
    };
    output.is_some() && inputs.into_iter().any(|input| open(input) == output)
}

/// Opening anything else could wait, as on a named pipe.
fn regular(path: &Path) -> Option<Handle> {
    path.is_file().then(|| Handle::from_path(path).ok())?
}

/// The file that the shell has put in place of a standard stream.
fn redirected(stream: std::io::Result<Handle>) -> Option<Handle> {
    stream.ok().filter(|handle| handle.as_file().metadata().is_ok_and(|it| it.is_file()))
}

/// Refuses an output in a folder of data, where the next run would read it.
pub fn check_outside<'a>(output: &Path, data: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    let parent = output.with_file_name(".").canonicalize().unwrap_or_default();
    for folder in data.into_iter().filter(|path| path.is_dir()) {
        ensure!(
            !parent.ancestors().any(|above| is_same(folder, above)),
            "{} is in the folder {}, all of whose files are read as data",
            output.display(),
            folder.display()
        );
    }
    Ok(())
}

fn is_same(a: &Path, b: &Path) -> bool {
    same_file::is_same_file(a, b).unwrap_or(false)
}

/// Starts a table of results in a file that is none of the inputs, or else on standard output, which
/// gets CSV unless the rows are `read_as` JSON Lines.
pub fn writer<'a>(
    output: Option<&Path>,
    read_as: Option<Format>,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<Writer> {
    let Some(path) = output.filter(|path| path.as_os_str() != "-") else {
        ensure!(
            !is_among(redirected(Handle::stdout()), inputs),
            "standard output goes to a file that is an input; send it to another"
        );
        return Ok(match read_as {
            Some(Format::JsonLines) => Writer::json_lines("standard output", Stdout),
            _ => Writer::new("standard output", Stdout),
        });
    };
    let inputs: Vec<_> = inputs.into_iter().collect();
    check_distinct(path, inputs.iter().copied())?;
    check_outside(path, inputs)?;
    // A signal must not come between the naming of a draft and its creation. Opening a pipe may wait
    // for good, but makes no draft.
    let _hold = (path.is_file() || !path.exists()).then(Hold::saving);
    Ok(Writer::create(path)?)
}

/// Refuses a path that a page should not or could not be saved to.
pub fn check_page<'a>(
    html: &Path,
    inputs: impl IntoIterator<Item = &'a PathBuf> + Clone,
) -> Result<()> {
    check_distinct(html, inputs.clone())?;
    check_outside(html, inputs)?;
    let extension = html.extension().map(|extension| extension.to_ascii_lowercase());
    ensure!(
        extension.is_none_or(|extension| extension == "html" || extension == "htm"),
        "{}: the report is HTML, so its name should end in .html",
        html.display()
    );
    check_writable(html)
}

/// The title of a page about a model and some data. It leaves out their folders, which are private.
pub fn page_title(model: &Path, data: &Path) -> String {
    let short = |path: &Path| match path.file_name().filter(|&name| name != "-") {
        Some(name) => name.to_string_lossy().into_owned(),
        None => "standard input".into(),
    };
    format!("{} on {}", short(model), short(data))
}

/// Refuses a path that a model or report could not be saved to. Nothing is left behind.
pub fn check_writable(output: &Path) -> Result<()> {
    let check = || {
        ensure!(output != Path::new("-"), "this needs a file, not standard output");
        let _hold = Hold::saving();
        drop(AtomicFile::create(output)?);
        Ok(())
    };
    check().with_context(|| format!("cannot write {}", output.display()))
}
