//! Answers the lines of a pipe as they come. While some are at work the next ones gather, so a fast writer fills the
//! batches.

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;

use super::annotate::annotate;
use super::annotator::Annotator;
use super::job::{Share, Summary};
use super::options::Options;
use super::rewriting::summary_of;
use super::sink::{Destination, Print, RowSink, output_schema};
use super::text_format::TextFormat;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::progress::Tally;
use crate::formats::documents::{Documents, Excerpt, Excerpts, Format};
use crate::io::storage::{Input, store};

pub struct LiveRun<'a> {
    options: &'a Options,
    pub excerpts: Excerpts,
}

impl<'a> LiveRun<'a> {
    /// `None` unless the only input is a pipe of lines or JSON Lines, and the rows are printed.
    pub fn open(options: &'a Options, context: &Context) -> Result<Option<Self>> {
        let [Input::Path(path)] = &options.input[..] else { return Ok(None) };
        let is_printed =
            options.output.is_none() || (options.to.is_some() && options.output_path().is_some_and(store::is_standard));
        let is_alone = options.text.is_empty() && options.share == Share::WHOLE && options.text_files.sheet.is_none();
        // A header needs the keys of all records.
        let has_known_columns = options.to != Some(TextFormat::Csv)
            || options.from == Some(Format::Lines)
            || options.extractor.keep_columns.is_some();
        if !(is_printed && is_alone && has_known_columns && store::is_unread_pipe(path, context)) {
            return Ok(None);
        }
        Ok(Excerpts::open(path, &options.reading(), context)?.map(|excerpts| Self { options, excerpts }))
    }

    pub fn run(mut self, print: &mut Print, context: &Context) -> Result<Summary> {
        let annotator = Annotator::load(&self.options.extractor, context)?;
        context.progress.begin("extract", "rows", 0, None);
        let mut total = Summary::default();
        while let Some(excerpt) = self.excerpts.next()? {
            let summary = self.answer(&excerpt, total.rows, &annotator, print, context)?;
            total.add(&summary);
        }
        Ok(total)
    }

    /// `position` counts the rows that have been printed.
    fn answer(
        &self,
        Excerpt { file, repeated_rows }: &Excerpt,
        position: u64,
        annotator: &Annotator,
        print: &mut Print,
        context: &Context,
    ) -> Result<Summary> {
        let Options { extractor, rewriter, .. } = self.options;
        let per_row = if file.format == Format::Json { extractor.text_columns.len().max(1) as u64 } else { 1 };
        let mut notes = Tally::default();
        let rows_before = position / per_row - repeated_rows;
        let documents = Documents::of_excerpt(file, rows_before, &self.options.reading(), &mut notes, context)?;
        notes.report(&*context.progress);
        if position == 0 {
            self.options.note_left_out(&documents, context);
        }
        let (schema, rows) = (output_schema(&documents, &annotator.labels), repeated_rows * per_row..documents.rows);
        let run = |destination| {
            let sink = RowSink::new(destination, schema.clone(), extractor.strict);
            annotate(annotator, &documents, std::slice::from_ref(&rows), sink, context)
        };
        let Some(rewriter) = rewriter.as_deref().filter(|_| !rows.is_empty()) else {
            return run(Destination::Printed(&mut |rows| print(rows)));
        };
        let mut found = Vec::<RecordBatch>::new();
        run(Destination::Kept(&mut found))?;
        let firsts = Vec::from_iter((0..rows.end - rows.start).map(|row| position + row - row % per_row));
        let rewritten = rewriter.rewrite(concat_batches(&schema, &found)?, position, &firsts, context)?;
        print(&rewritten).map(|()| summary_of(&rewritten))
    }
}
