//! Stands for `rich` in a build without the feature `documents`.

use super::document::{Converted, Document, Record, Records, Source};
use super::format::Format;
use crate::base::error::{Fault, RowError};
use crate::base::limits::Limits;
use crate::io::syntax::lines::TextReader;

fn absent() -> Fault {
    Fault::new("this build does not read the format", "build gner-pipe with its feature `documents`")
}

pub fn file(_: &Format, _: Vec<u8>, _: &mut Source) -> Converted<Document> {
    Err(RowError::new("unknown format", absent()))
}

pub fn records(_: &Format, _: TextReader, _: Limits) -> Records {
    Box::new(std::iter::once(Err(absent().into())))
}

pub fn record(_: &Format, _: Record, _: &mut Source) -> Converted<Document> {
    Err(RowError::new("unknown format", absent()))
}

pub fn sheet(_: &[u8], _: Option<&str>, _: &mut Source) -> Converted<Vec<u8>> {
    Err(RowError::new("unknown format", absent()))
}
