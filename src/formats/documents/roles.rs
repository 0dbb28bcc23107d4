//! Picks an input's text and id columns, and names the other columns that pass through to the output.

use arrow::array::{ArrayRef, AsArray, new_null_array};
use arrow::datatypes::{DataType, Field, Schema};
use serde::{Deserialize, Serialize};

use super::document::too_large;
use super::open_input::RawBatch;
use super::stack::TEXT_COLUMN;
use crate::base::error::{Error, Fault, Result, RowError};
use crate::base::limits::Limits;
use crate::base::progress::Tally;
use crate::io::storage::InputFile;
use crate::io::table::columns::{span_list_at, string_at, strings};
use crate::io::table::conform::{can_conform, cast, conform, is_string};
use crate::io::table::schema::{self, column_names, describe, entities_type, spans_type};
use crate::io::table::widen::widened;
use crate::ner::mention::{check_sentences, check_span};
use crate::ner::text::{CharText, Span};

/// In order of preference.
const TEXT_NAMES: [&str; 11] = [
    "text", "content", "contents", "body", "document", "sentence", "article", "abstract", "message", "review", "tweet",
];

/// The columns that the user has named.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Columns {
    /// With none, a column is chosen by its name.
    pub texts: Vec<String>,
    pub id: Option<String>,
    /// The columns to copy to the output. `None` copies all.
    pub keep: Option<Vec<String>>,
}

impl Columns {
    /// Empty names in `keep` are left out, so that `--keep-columns ""` keeps none.
    pub fn new(texts: impl IntoIterator<Item = String>, id: Option<String>, keep: Option<Vec<String>>) -> Self {
        let keep = keep.map(|names| names.into_iter().filter(|name| !name.is_empty()).collect());
        Self { texts: texts.into_iter().collect(), id, keep }
    }
}

/// Prefers an exact match, then one that ignores case.
pub(super) fn position(names: &[&str], wanted: &str) -> Option<usize> {
    let exact = names.iter().position(|&name| name == wanted);
    exact.or_else(|| names.iter().position(|name| name.trim().eq_ignore_ascii_case(wanted)))
}

impl Columns {
    pub(super) fn find_text(&self, names: &[&str]) -> Option<usize> {
        match self.texts.first() {
            Some(wanted) => position(names, wanted),
            None => TEXT_NAMES.iter().find_map(|wanted| position(names, wanted)),
        }
    }

    pub(super) fn find_texts(&self, names: &[&str]) -> Vec<usize> {
        self.find_text(names)
            .into_iter()
            .chain(self.texts.iter().skip(1).filter_map(|it| position(names, it)))
            .collect()
    }

    /// With no table among the inputs, a column that is named for one is a mistake.
    pub(super) fn check_without_tables(&self, file: &InputFile) -> Result<()> {
        let named = self.texts.iter().map(|name| (name, "text")).chain(self.id.iter().map(|name| (name, "id")));
        let Some((name, role)) = named.clone().find(|(name, role)| !name.eq_ignore_ascii_case(role)) else {
            return Ok(());
        };
        let problem = format!("there is no column `{name}` to take the {role} from, since no input is a table");
        Err(Error::invalid(file.path.display(), problem, format!("leave out --{role}-column")))
    }

    pub(super) fn check_kept<'a>(&self, schemas: impl Iterator<Item = &'a Schema> + Clone) -> Result<()> {
        let is_absent = |name: &&String| schemas.clone().all(|schema| schema.column_with_name(name).is_none());
        let Some(absent) = self.keep.iter().flatten().find(is_absent) else { return Ok(()) };
        let known = schemas.take(1).map(column_names).collect::<String>();
        Err(Error::invalid(
            "--keep-columns",
            format!("no input has a column `{absent}`"),
            format!("choose from {known}"),
        ))
    }
}

const UUID_BYTES: DataType = DataType::FixedSizeBinary(16);

fn is_uuid(field: &Field) -> bool {
    field.extension_type_name() == Some("arrow.uuid") && *field.data_type() == UUID_BYTES
}

fn uuid_texts(uuids: &ArrayRef) -> ArrayRef {
    let text = |bytes: &[u8]| {
        let digits: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        [0..8, 8..12, 12..16, 16..20, 20..32].map(|group| &digits[group]).join("-")
    };
    let texts: Vec<Option<String>> = uuids.as_fixed_size_binary().iter().map(|uuid| uuid.map(text)).collect();
    strings(texts.iter().map(Option::as_deref))
}

pub(super) struct Roles {
    pub texts: Vec<usize>,
    id: Option<usize>,
    pub doc_id: Option<usize>,
    words: Option<usize>,
    sentences: Option<usize>,
    /// Added to the row numbers in generated ids.
    rows_before: u64,
    /// The pass-through columns: each one's index in the input, and its field in the output.
    pub passed: Vec<(usize, Field)>,
}

pub struct DocumentBatch {
    /// The position of the first row, counted across all inputs.
    pub position: u64,
    pub ids: ArrayRef,
    pub doc_ids: ArrayRef,
    pub texts: ArrayRef,
    pub words: Vec<Option<Vec<Span>>>,
    pub sentences: Vec<Option<Vec<Span>>>,
    /// Why a row cannot be processed.
    pub errors: Vec<Option<RowError>>,
    pub passed: Vec<ArrayRef>,
    pub notes: Tally,
}

impl Roles {
    pub fn assign(schema: &Schema, columns: &Columns, rows_before: u64) -> Result<Self, Fault> {
        let names: Vec<&str> = schema.fields().iter().map(|field| field.name().as_str()).collect();
        let kind = |index: usize| schema.field(index).data_type();
        let missing = |wanted: Option<&String>, what: &str| {
            let wanted = wanted.map_or(format!("of {what}"), |name| format!("`{name}`"));
            Fault::new(
                format!("there is no column {wanted} among {}", names.join(", ")),
                format!("name one with --{what}-column"),
            )
        };
        let unusable = |index: usize, what: &str| {
            Fault::new(
                format!("column `{}` is {}", names[index], describe(kind(index))),
                format!("name a column of strings with --{what}-column"),
            )
        };
        let text = columns.find_text(&names).ok_or_else(|| missing(columns.texts.first(), "text"))?;
        let mut texts = vec![text];
        for wanted in columns.texts.iter().skip(1) {
            let index = position(&names, wanted).ok_or_else(|| missing(Some(wanted), "text"))?;
            if texts.contains(&index) {
                return Err(Fault::new(format!("--text-column names `{wanted}` twice"), "name each column once"));
            }
            texts.push(index);
        }
        if let Some(&index) = texts.iter().find(|&&index| !can_conform(kind(index), &DataType::Utf8)) {
            return Err(unusable(index, "text"));
        }
        let is_stacked = texts.len() > 1;
        let is_named_text = names[text] == "text" && !is_stacked;
        let can_name = |&index: &usize| {
            let is_bytes = kind(index).is_binary() || matches!(kind(index), DataType::FixedSizeBinary(_));
            is_uuid(schema.field(index)) || !(kind(index).is_nested() || is_bytes)
        };
        let id = match &columns.id {
            Some(wanted) => {
                let index = position(&names, wanted).ok_or_else(|| missing(Some(wanted), "id"))?;
                Some(Some(index).filter(can_name).ok_or_else(|| unusable(index, "id"))?)
            }
            None => position(&names, "id").filter(can_name),
        };
        let typed = |name: &str, wanted: DataType| {
            schema.index_of(name).ok().filter(|&index| can_conform(kind(index), &wanted))
        };
        // Offsets in `words` and `sentences` refer to the column named `text`, so they are ignored if the text comes
        // from another.
        let spans = |name| typed(name, spans_type()).filter(|_| is_named_text);
        let mut roles = Self {
            texts,
            id,
            doc_id: schema.index_of("doc_id").ok().filter(can_name),
            words: spans("words"),
            sentences: spans("sentences"),
            rows_before,
            passed: Vec::from_iter(is_stacked.then(|| (names.len(), schema::optional(TEXT_COLUMN, DataType::Utf8)))),
        };

        let is_entity_sets = is_named_text && typed("entities", entities_type()).is_some();
        let as_it_is = |index: Option<usize>, name: &str| {
            index.filter(|&index| names[index] == name && (is_string(kind(index)) || kind(index).is_null()))
        };
        let kept_id = as_it_is(id, "id").filter(|_| !is_stacked);
        let used = [kept_id, as_it_is(roles.doc_id, "doc_id"), roles.words, roles.sentences];
        let ours = schema::predictions([]);
        for (index, &name) in names.iter().enumerate() {
            let replaced = is_entity_sets && ["entities", "error", "confidence"].contains(&name);
            if roles.texts.contains(&index)
                || used.contains(&Some(index))
                || replaced
                || columns.keep.as_ref().is_some_and(|keep| !keep.iter().any(|kept| kept == name))
            {
                continue;
            }
            let taken = |candidate: &str| {
                let mut fields =
                    ours.fields().iter().map(|field| &**field).chain(roles.passed.iter().map(|(_, field)| field));
                fields.any(|field| field.name().eq_ignore_ascii_case(candidate))
                    || (candidate != name && names.contains(&candidate))
            };
            let mut renamed = name.to_owned();
            while taken(&renamed) {
                renamed.insert_str(0, "input_");
            }
            roles.passed.push((index, schema.field(index).clone().with_name(renamed).with_nullable(true)));
        }
        Ok(roles)
    }

    pub fn uses(&self, index: usize) -> bool {
        [self.id, self.doc_id, self.words, self.sentences].contains(&Some(index))
            || self.texts.contains(&index)
            || self.passed.iter().any(|(passed, _)| *passed == index)
    }

    /// `first` is the position of the batch's first row in its file. With several text columns, `raw` is stacked and
    /// `first` counts its rows.
    pub fn apply(
        &self,
        raw: RawBatch,
        file: &InputFile,
        first: u64,
        output: &[Field],
        limits: Limits,
    ) -> Result<DocumentBatch> {
        let RawBatch { columns, mut errors, notes } = raw;
        let failed = |error| Error::invalid(file.path.display(), error, "correct the column's type");
        let column = |index: Option<usize>, to: &DataType| match index {
            Some(index) if to.is_nested() => conform(columns.column(index), to).map_err(failed),
            // Of all such columns, only one of UUIDs is given a role.
            Some(index) if *columns.column(index).data_type() == UUID_BYTES => Ok(uuid_texts(columns.column(index))),
            Some(index) => cast(columns.column(index), to).map_err(failed),
            None => Ok(new_null_array(to, columns.num_rows())),
        };
        let given_ids = column(self.id, &DataType::Utf8)?;
        let texts = column(Some(self.texts[0]), &DataType::Utf8)?;
        let per_row = self.texts.len() as u64;
        let made_up =
            |row: usize| format!("{}#{}", file.plain_name(), self.rows_before + (first + row as u64) / per_row + 1);
        let text_columns = columns.columns().last().filter(|_| per_row > 1);
        let id_of = |row: usize| {
            let id = string_at(&given_ids, row).map_or_else(|| made_up(row), str::to_owned);
            match text_columns.and_then(|names| string_at(names, row)) {
                Some(text_column) => format!("{id}/{text_column}"),
                None => id,
            }
        };
        let ids: Vec<String> = (0..errors.len()).map(id_of).collect();

        let given_words = column(self.words, &spans_type())?;
        let given_sentences = column(self.sentences, &spans_type())?;
        let spans_of = |row: usize, text: &str| -> Result<_, Fault> {
            let words = span_list_at(&given_words, row)?;
            let sentences = span_list_at(&given_sentences, row)?;
            if words.is_some() || sentences.is_some() {
                let text = CharText::new(text);
                words.iter().flatten().try_for_each(|&word| check_span(word, &text))?;
                check_sentences(sentences.as_deref().unwrap_or_default(), &text)?;
            }
            Ok((words, sentences))
        };
        let check = |row: usize| {
            let null = || RowError::new("null text", Fault::new("the text is null", "give the row a text"));
            let text = string_at(&texts, row).ok_or_else(null)?;
            limits.check_document(text.len() as u64).map_err(too_large)?;
            spans_of(row, text).map_err(|fault| RowError::new("unusable spans", fault))
        };
        let checked = errors.iter_mut().enumerate().map(|(row, error)| {
            check(row).unwrap_or_else(|found| {
                error.get_or_insert(found);
                (None, None)
            })
        });
        let (words, sentences) = checked.unzip();

        let pass = |wanted: &Field| match self.passed.iter().find(|(_, field)| field.name() == wanted.name()) {
            Some((index, field)) if !field.data_type().is_null() => {
                widened(columns.column(*index), wanted.data_type()).map_err(failed)
            }
            _ => column(None, wanted.data_type()),
        };
        Ok(DocumentBatch {
            position: first,
            notes,
            ids: strings(ids.iter().map(String::as_str)),
            doc_ids: column(self.doc_id, &DataType::Utf8)?,
            passed: output.iter().map(pass).collect::<Result<_>>()?,
            texts,
            words,
            sentences,
            errors,
        })
    }
}
