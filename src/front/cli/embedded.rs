//! The commands for a host program, which gives them flags and gets their words as messages.

use std::ffi::OsString;

use clap::Parser;

use super::arguments::{Cli, Command};
use super::run::complaint;
pub use super::terminal::{Message, Terminal};
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::formats::documents::Columns;
use crate::inference::scheduler::Settings;

/// A command line whose flags are sound.
pub struct Invocation(Cli);

impl Invocation {
    pub fn parse(arguments: impl IntoIterator<Item = OsString>) -> Result<Self, String> {
        Cli::try_parse_from(["gner-pipe".into()].into_iter().chain(arguments)).map(Self).map_err(|it| complaint(&it))
    }

    pub fn execute(self, terminal: &Terminal) -> Result<()> {
        // A pipeline's stages may have limits of their own, which must not outlast it.
        let limits = matches!(self.0.command, Command::Run(_)).then(Limits::current);
        let outcome = super::commands::execute(self.0.command, self.0.offline, terminal);
        limits.into_iter().for_each(Limits::apply);
        outcome
    }

    pub fn apply_limits(&self) {
        self.0.limits.over(Limits::DEFAULT).apply();
    }

    /// What an `extract` says about the model, the columns, and being strict.
    pub fn into_extraction(self) -> Option<(Settings, Columns, bool)> {
        let Command::Extract(flags) = self.0.command else { return None };
        Some((flags.model.settings(self.0.offline), flags.rows.columns(), flags.rows.strict))
    }
}
