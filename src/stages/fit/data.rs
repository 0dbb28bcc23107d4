//! Folders of shards, which must suit the base.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::base::Base;
use crate::base::context::Context;
use crate::base::error::{Error, Result, quoted};
use crate::base::progress::Tally;
use crate::io::table::read::{Table, row_place};
use crate::io::table::shards::Row;
use crate::io::table::write::TableWriter;
use crate::io::table::{schema, shards};
use crate::method::codec::Codec;
use crate::method::sequence::replay::recover_positions;
use crate::method::spec::{Decoder, Spec};
use crate::method::vocabulary::Piece;

const UNPLACED: &str = "windows left out because their target does not match their source";

/// What a folder's whole samples have to learn from.
#[derive(Default)]
pub struct Survey {
    pub samples: u64,
    /// The samples that follow another sentence of their document.
    pub continuing: u64,
    /// Those with mentions here. The folder's `_gner.json` may also list those of an earlier model.
    pub labels: BTreeSet<String>,
    /// Judged by pieces, for shards that do not record it.
    pub may_have_punctuation_mention: bool,
}

pub struct ShardFolder {
    pub path: PathBuf,
    pub table: Table,
    pub spec: Spec,
}

impl ShardFolder {
    pub fn open(path: &Path, context: &Context) -> Result<Self> {
        let (table, spec) = shards::open(path, context)?;
        if table.rows == 0 {
            return Err(Error::invalid(
                path.display(),
                "the shards have no rows",
                "tokenize a table that has sentences",
            ));
        }
        Ok(Self { path: path.to_owned(), table, spec })
    }

    /// Shards from `tokenize --positions-only` have none, and list no label.
    pub fn has_targets(&self) -> bool {
        !self.spec.labels.is_empty()
    }

    pub fn check_base(&self, base: &Base, decoder: Decoder) -> Result<()> {
        let name = &base.name;
        let refuse = |problem: String| {
            let remedy = format!("make the shards again with `tokenize --tokenizer {name}`");
            Err(Error::invalid(self.path.display(), problem, remedy))
        };
        if !base.suitable.contains_key(&self.spec.vocabulary) {
            return refuse(format!("the shards' tokenizer differs from that of {name}"));
        }
        if decoder == Decoder::Sequence && !self.has_targets() {
            let remedy = "add --decoder parallel, or make the shards again without --positions-only";
            return Err(Error::invalid(
                self.path.display(),
                "the shards have no targets for the sequence decoder",
                remedy,
            ));
        }
        let Some(known) = &base.spec else { return Ok(()) };
        // The parallel decoder knows a label by its name, and writes no markers.
        let moved = known.labels.iter().find(|&(label, marker)| self.spec.labels.get(label) != Some(marker));
        if let Some((label, marker)) = moved.filter(|_| decoder == Decoder::Sequence) {
            let ours = self.spec.labels.get(label).map_or("no marker", String::as_str);
            return refuse(format!("label {label} has {ours} in the shards, but {marker} in {name}"));
        }
        if (&known.markers, &known.words) != (&self.spec.markers, &self.spec.words) {
            return refuse(format!("the shards' markers or word rule differ from those of {name}"));
        }
        Ok(())
    }

    /// The rows that have positions, a batch at a time. Shards that store none get them from the grammar.
    fn each_placed(
        &self,
        base: &Base,
        context: &Context,
        mut take: impl FnMut(Vec<Row>) -> Result<()>,
    ) -> Result<Tally> {
        let replaying = if shards::has_positions(&self.table) {
            None
        } else {
            let codec = Codec::new(self.spec.clone(), base.files.vocabulary(context)?);
            Some(codec.map_err(|fault| fault.at(&base.name))?)
        };
        let mut notes = Tally::default();
        for rows in shards::read(&self.table) {
            let mut rows = rows?;
            if let Some(codec) = &replaying {
                for row in rows.iter_mut().filter(|row| row.kind.is_whole()) {
                    row.example.positions = recover_positions(codec, &row.example);
                    if row.example.positions.is_none() {
                        notes.count(UNPLACED, &row.id);
                    }
                }
            }
            rows.retain(|row| row.example.positions.is_some());
            take(rows)?;
        }
        Ok(notes)
    }

    pub fn survey(&self, base: &Base, context: &Context) -> Result<Survey> {
        let mut survey = Survey::default();
        let mut document = None;
        let notes = self.each_placed(base, context, |rows| {
            for row in rows {
                survey.samples += 1;
                self.survey_mentions(&row, base, &mut survey)?;
                if row.sample_index == 0 && row.example.window_index == 0 {
                    let own = Some(row.doc_id.ok_or(row.id));
                    survey.continuing += u64::from(own == document);
                    document = own;
                }
            }
            Ok(())
        })?;
        notes.report(&*context.progress);
        Ok(survey)
    }

    fn survey_mentions(&self, row: &Row, base: &Base, survey: &mut Survey) -> Result<()> {
        let Some(positions) = &row.example.positions else { return Ok(()) };
        for mention in &positions.mentions {
            if self.has_targets() && !self.spec.labels.contains_key(&mention.label) {
                let problem = format!("the label {} is not in {}", quoted(&mention.label), shards::SPEC_FILE);
                return Err(Error::invalid(row_place(&self.path, &row.id), problem, "make the shards again"));
            }
            survey.labels.insert(mention.label.clone());
            let mut pieces = positions.pieces(mention, &row.example.input_ids).flatten();
            survey.may_have_punctuation_mention |= !pieces.any(|&it| base.vocabulary.has_letter_or_digit(it as Piece));
        }
        Ok(())
    }

    /// These shards, or a copy in `scratch` if they lack the positions that the decoder needs, or number their added
    /// pieces otherwise than the model will.
    pub fn for_trainer(&self, decoder: Decoder, scratch: &Path, base: &Base, context: &Context) -> Result<Table> {
        let numbers = &base.suitable[&self.spec.vocabulary];
        let first = base.extension.as_ref().map_or(0, |extension| extension.first);
        let needs_positions = decoder == Decoder::Parallel && !shards::has_positions(&self.table);
        if !needs_positions && (first..).zip(numbers).all(|(own, &number)| own == number as usize) {
            return Ok(self.table.clone());
        }
        let number_of = |piece: i32| numbers.get(usize::try_from(piece).ok()?.checked_sub(first)?);
        let mut writer = TableWriter::create(scratch, schema::shards(), context)?;
        let mut write = |mut rows: Vec<Row>| {
            for Row { example, .. } in &mut rows {
                let lists = [&mut example.input_ids, &mut example.decoder_input_ids, &mut example.labels];
                lists
                    .into_iter()
                    .flatten()
                    .for_each(|piece| *piece = number_of(*piece).map_or(*piece, |&it| it as i32));
            }
            writer.write(&shards::encode(&rows)?)
        };
        if needs_positions {
            self.each_placed(base, context, write)?;
        } else {
            shards::read(&self.table).try_for_each(|rows| write(rows?))?;
        }
        writer.finish()?;
        Table::open(&scratch.into(), context)
    }
}
