//! A private Python environment for Tallyboost's package and the libraries it is compared with.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::workspace::{execute, output};

/// Tried in order. Every peer publishes wheels for the first two.
const VERSIONS: [&str; 4] = ["3.12", "3.13", "3.14", "3"];

/// Prints the interpreter's own path, which unlike a shim means the same in every environment.
const PROBE: &str = "import sys; print(sys.executable) if sys.version_info >= (3, 12) \
                     else sys.exit('it is Python ' + sys.version.split()[0])";

/// The interpreter of a virtual environment with NumPy in `folder`. The environment is made
/// if it does not exist, or if it was made from another interpreter than `requested`.
pub fn environment(folder: &Path, requested: Option<&Path>) -> Result<PathBuf> {
    let python = folder.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" });
    // Written last, so that an interrupted installation starts again.
    let stamp = folder.join("made-from");
    let made_from = fs::read_to_string(&stamp).ok().filter(|_| python.exists());

    let base = match requested {
        Some(path) => probe(Command::new(path))
            .with_context(|| format!("--python {} must be Python 3.12 or later", path.display()))?,
        None if made_from.is_some() => return Ok(python),
        None => find().context(
            "the other libraries need Python 3.12 or later, and none was found: install one \
             (for example with uv, pyenv or conda), and put it on PATH or name it with --python",
        )?,
    };
    if made_from.as_ref() != Some(&base) {
        eprintln!("making {} from {base}", folder.display());
        execute(Command::new(&base).args(["-m", "venv", "--clear"]).arg(folder))?;
        execute(pip_install(&python).arg("numpy"))?;
        fs::write(stamp, base)?;
    }
    Ok(python)
}

/// Builds the release wheel of the maturin project in `source`, under `scratch`, and installs it.
pub fn install_wheel(python: &Path, source: &Path, scratch: &Path) -> Result<()> {
    install(python, &["maturin"])?;
    // Emptied, so that the only wheel in it is the new one.
    let wheels = scratch.join("wheels");
    if wheels.exists() {
        fs::remove_dir_all(&wheels)?;
    }
    let mut build = Command::new(python);
    build.args(["-m", "maturin", "build", "--release", "--manifest-path"]);
    build.arg(source.join("Cargo.toml")).arg("--interpreter").arg(python);
    execute(build.arg("--out").arg(&wheels))?;
    let wheel = fs::read_dir(&wheels)?.next().context("maturin made no wheel")??.path();
    execute(pip_install(python).args(["--force-reinstall", "--no-deps"]).arg(wheel))
}

/// Installs the newest of these packages, unless they are there.
pub fn install(python: &Path, packages: &[&str]) -> Result<()> {
    execute(pip_install(python).args(packages))
}

fn pip_install(python: &Path) -> Command {
    let mut command = Command::new(python);
    command.args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]);
    command
}

fn find() -> Option<String> {
    let versioned = VERSIONS.map(|version| {
        let mut command = Command::new(format!("python{version}"));
        // A pyenv shim runs only the selected version.
        command.env("PYENV_VERSION", version);
        command
    });
    versioned.into_iter().chain([Command::new("python")]).find_map(|python| probe(python).ok())
}

fn probe(mut python: Command) -> Result<String> {
    Ok(output(python.args(["-c", PROBE]))?.trim().to_owned())
}
