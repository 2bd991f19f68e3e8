//! `tallyboost completions`

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::Cli;
use crate::terminal::print;

#[derive(clap::Args)]
pub struct Args {
    /// The shell
    shell: Shell,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "tallyboost", &mut script);
        Ok(print(&String::from_utf8(script)?.replace('\t', "    "))?)
    }
}
