//! The table of aligned mentions that differ: `evaluate`'s errors, and `compare`'s changes.

use std::path::Path;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch};

use super::columns::{floats, integers, span_lists, strings};
use super::schema;
use super::write::TableWriter;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::eval::alignment::{Outcome, Pair};
use crate::ner::brackets::{CONTEXT_CHARS, context};
use crate::ner::mention::{EntitySet, Mention, holds};
use crate::ner::text::{CharText, Span};

const BATCH_ROWS: usize = 2048;

#[derive(Clone, Copy)]
pub struct Kind {
    name: &'static str,
    /// The prefix of each side's column names.
    sides: [&'static str; 2],
    outcome: fn(Outcome) -> &'static str,
    /// Whether each side has an `_is_correct` column.
    is_judged: bool,
}

pub const ERRORS: Kind =
    Kind { name: "errors", sides: ["gold", "predicted"], outcome: Outcome::as_error, is_judged: false };
pub const CHANGES: Kind =
    Kind { name: "changes", sides: ["before", "after"], outcome: Outcome::as_change, is_judged: true };

struct Side {
    mention: Mention,
    text: String,
    is_correct: Option<bool>,
}

struct Row {
    id: String,
    doc_id: Option<String>,
    outcome: Outcome,
    extent: Span,
    sides: [Option<Side>; 2],
    context: String,
}

impl Kind {
    fn encode(self, rows: &[Row]) -> Result<RecordBatch> {
        let mut columns: Vec<(String, ArrayRef)> = vec![
            ("id".into(), strings(rows.iter().map(|row| row.id.as_str()))),
            ("doc_id".into(), strings(rows.iter().map(|row| row.doc_id.as_deref()))),
            ("kind".into(), strings(rows.iter().map(|row| (self.outcome)(row.outcome)))),
            ("start_char".into(), integers(rows.iter().map(|row| row.extent.start as i32))),
            ("end_char".into(), integers(rows.iter().map(|row| row.extent.end as i32))),
        ];
        for (index, name) in self.sides.iter().enumerate() {
            let sides = rows.iter().map(|row| row.sides[index].as_ref());
            let judged: ArrayRef = Arc::new(sides.clone().map(|side| side?.is_correct).collect::<BooleanArray>());
            columns.extend([
                (format!("{name}_label"), strings(sides.clone().map(|side| side.map(|it| it.mention.label.as_str())))),
                (format!("{name}_text"), strings(sides.clone().map(|side| side.map(|it| it.text.as_str())))),
                (format!("{name}_spans"), span_lists(sides.clone().map(|side| side.map(|it| &it.mention.spans[..])))),
                (format!("{name}_score"), floats(sides.map(|side| side?.mention.score))),
            ]);
            if self.is_judged {
                columns.push((format!("{name}_is_correct"), judged));
            }
        }
        columns.push(("context".into(), strings(rows.iter().map(|row| row.context.as_str()))));
        let fields = columns.iter().map(|(name, array)| schema::optional(name, array.data_type().clone())).collect();
        Ok(RecordBatch::try_new(
            schema::table(self.name, fields),
            columns.into_iter().map(|(_, array)| array).collect(),
        )?)
    }

    pub fn schema(self) -> Result<arrow::datatypes::SchemaRef> {
        Ok(self.encode(&[])?.schema())
    }
}

pub struct DifferenceWriter {
    kind: Kind,
    writer: TableWriter,
    rows: Vec<Row>,
}

impl DifferenceWriter {
    pub fn create(output: &Path, kind: Kind, context: &Context) -> Result<Self> {
        Ok(Self { kind, writer: TableWriter::create(output, kind.schema()?, context)?, rows: Vec::new() })
    }

    /// Adds the pairs that differ. With `gold`, each side's mention is marked as correct or not.
    pub fn add(&mut self, row: &EntitySet, pairs: &[Pair], gold: Option<&EntitySet>) -> Result<()> {
        let text = CharText::new(&row.text);
        let side = |mention: &Mention| Side {
            mention: mention.clone(),
            text: mention.text(&text),
            is_correct: gold.map(|gold| holds(&gold.entities, mention)),
        };
        self.rows.extend(pairs.iter().filter(|pair| pair.outcome != Outcome::Same).map(|pair| Row {
            id: row.id.clone(),
            doc_id: row.doc_id.clone(),
            outcome: pair.outcome,
            extent: pair.either().extent(),
            sides: [pair.left.map(side), pair.right.map(side)],
            context: context(&text, &pair.either().spans, CONTEXT_CHARS),
        }));
        if self.rows.len() >= BATCH_ROWS {
            self.writer.write(&self.kind.encode(&std::mem::take(&mut self.rows))?)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.writer.write(&self.kind.encode(&self.rows)?)?;
        self.writer.finish()
    }
}
