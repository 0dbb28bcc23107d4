//! Annotates one assignment after another, straight from the inputs into the job's folder.

use std::path::PathBuf;

use arrow::datatypes::SchemaRef;
use arrow::ipc::reader::StreamReader;

use super::messages::{Assignment, Briefing};
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::progress::Tally;
use crate::formats::documents::Documents;
use crate::io::table::schema::passed_fields;
use crate::stages::extract::annotate::annotate;
use crate::stages::extract::annotator::Annotator;
use crate::stages::extract::job::{PartWriter, Summary, Target};
use crate::stages::extract::rewriting::{Rewriter, RewrittenParts};
use crate::stages::extract::sink::{Destination, RowSink};

pub struct Worker {
    briefing: Briefing,
    annotator: Annotator,
    rewriter: Option<Box<dyn Rewriter>>,
    schema: SchemaRef,
    /// The last assignment's files. Opening JSON or CSV reads it whole, and the next rows are often in the same file.
    opened: Option<(Vec<PathBuf>, Documents)>,
}

impl Worker {
    /// `rewriter` is the one that the briefing describes.
    pub fn new(briefing: Briefing, rewriter: Option<Box<dyn Rewriter>>, context: &Context) -> Result<Self> {
        let target = &briefing.target;
        match target.check_not_replaced(context) {
            Err(error) if !error.is_outage() => {
                let problem = "a worker does not see this job there";
                return Err(Error::invalid(target.folder.display(), problem, "give a folder that all nodes share"));
            }
            checked => checked?,
        }
        let context = &Context { limits: briefing.limits, ..context.clone() }.or_offline(briefing.offline);
        let annotator = Annotator::load(&briefing.extractor, context)?;
        if annotator.fingerprint() != briefing.fingerprint {
            return Err(Error::invalid(
                "--model or --terms",
                "a worker has another model or term list by this name",
                "give all nodes the same",
            ));
        }
        let schema = StreamReader::try_new(&briefing.schema[..], None)?.schema();
        Ok(Self { briefing, annotator, rewriter, schema, opened: None })
    }

    /// Doing an assignment twice is harmless: its part is stored once.
    pub fn write(&mut self, assignment: &Assignment, context: &Context) -> Result<Summary> {
        let Briefing { target, reading, limits, extractor, .. } = &self.briefing;
        let context = &Context { limits: *limits, ..context.clone() };
        // Before they are opened, since a file that has changed may no longer open. Documents are not opened yet.
        let mut tables =
            assignment.files.iter().filter(|input| !input.format.is_row_per_file() && !input.is_unreadable());
        tables.try_for_each(|input| input.file.check_as_listed(context))?;

        let paths: Vec<PathBuf> = assignment.files.iter().map(|input| input.file.path.clone()).collect();
        let documents = match self.opened.take().filter(|(opened, _)| *opened == paths) {
            Some((_, documents)) => documents,
            // Warnings from opening the files are dropped, because the coordinator has already reported them.
            None => {
                let passed = Some(passed_fields(&self.schema));
                Documents::open(&assignment.files, reading, passed, &mut Tally::default(), context)?
            }
        };
        let target = Target { first_row: target.first_row + assignment.rows_before, ..target.clone() };
        let mut writer = PartWriter::new(target, self.schema.clone(), context);
        writer.accepts_repeats = true;
        let rows = std::slice::from_ref(&assignment.rows);
        if let Some(rewriter) = self.rewriter.as_deref() {
            let parts = RewrittenParts { rewriter, options: extractor, writer: &mut writer, pace: None, context };
            parts.write(&self.annotator, &documents, rows)?;
        } else {
            let sink = RowSink::new(Destination::WholePart(&mut writer), self.schema.clone(), extractor.strict);
            annotate(&self.annotator, &documents, rows, sink, context)?;
        }
        writer.save()?;
        self.opened = Some((paths, documents));
        Ok(writer.saved)
    }
}
