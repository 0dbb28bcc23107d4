//! Decides what model a run makes, from the options, the base and the shards.

use std::collections::{BTreeMap, BTreeSet};

use super::base::Base;
use super::data::{ShardFolder, Survey};
use super::options::{Design, LabelMode};
use super::taxonomy::Taxonomy;
use super::wordings::{EncodedWordings, Wordings};
use crate::base::context::Context;
use crate::base::error::{Error, Result, quoted};
use crate::inference::model_files::{STARTER, STARTERS_BASE};
use crate::method::prompt::{PromptLayout, plain_words};
use crate::method::spec::{Decoder, ParallelSpec, PromptSpec, Spec, Structure};

/// The parallel decoder follows every choice above the threshold, so it cannot do without one.
pub const DEFAULT_PARALLEL_MIN_SCORE: f64 = 0.4;
/// With fewer sentences that follow another, a model would hardly learn to read several at once.
const LEAST_CONTINUING_SHARE: f64 = 0.1;
const FOR_DIFFERENT_LABELS: &str = "add --decoder parallel --label-mode run-time, which asks each for its own labels; \
    or, if they were all labelled for the same ones, join the corpora with `convert`";

pub struct Plan {
    /// The model's `gner.json`.
    pub spec: Spec,
    /// `None` for the sequence decoder.
    pub parallel: Option<ParallelPlan>,
}

pub struct ParallelPlan {
    pub samples: u64,
    /// `None` for fixed labels.
    pub prompts: Option<PromptPlan>,
}

pub struct PromptPlan {
    /// One for each folder of shards.
    pub tables: Vec<(PromptLayout, EncodedWordings)>,
    pub few_labels: Option<f64>,
    wordings: Wordings,
}

impl PromptPlan {
    pub fn taxonomy(&self) -> &Taxonomy {
        &self.wordings.taxonomy
    }
}

/// The decoder and the label mode, where the options leave them to the base.
pub fn resolve(design: &Design, base: &Base) -> Result<(Decoder, LabelMode)> {
    let base_decoder =
        base.spec.as_ref().map_or(if base.is_t5() { Decoder::Sequence } else { Decoder::Parallel }, Spec::decoder);
    let base_mode =
        if base.spec.as_ref().and_then(Spec::prompt).is_some() { LabelMode::RunTime } else { LabelMode::Fixed };
    let decoder = design.decoder.unwrap_or(base_decoder);
    let mode = design.label_mode.unwrap_or(base_mode);
    if decoder == Decoder::Sequence && base_decoder == Decoder::Parallel {
        let kind = if base.is_t5() { "a parallel model" } else { "an encoder alone" };
        let problem = format!("{} is {kind}, which lacks layers that the sequence decoder needs", base.name);
        let remedy = format!("start from a plain T5, as with --base {STARTERS_BASE}, or leave the flag out");
        return Err(Error::invalid("--decoder sequence", problem, remedy));
    }
    if decoder == Decoder::Sequence && mode == LabelMode::RunTime {
        let problem = "only the parallel decoder takes labels at run time";
        return Err(Error::invalid("--label-mode run-time", problem, "add --decoder parallel"));
    }
    if let Some(flag) = design.run_time_flag().filter(|_| mode == LabelMode::Fixed) {
        let remedy = "add --decoder parallel --label-mode run-time, or leave the flag out";
        return Err(Error::invalid(flag, "a model of fixed labels is never told what to find", remedy));
    }
    Ok((decoder, mode))
}

/// What all the folders need of a model. Its labels are still the first folder's.
fn common_spec(folders: &[ShardFolder]) -> Result<Spec> {
    let first = &folders[0];
    let mut common = first.spec.clone();
    common.set_parallel(None);
    for ShardFolder { path, spec, .. } in &folders[1..] {
        if (&spec.markers, &spec.words) != (&common.markers, &common.words) {
            let problem = format!("the shards' markers or word rule differ from those of {}", first.path.display());
            return Err(Error::invalid(path.display(), problem, "tokenize all tables with the same flags"));
        }
        common.structure = common.structure.max(spec.structure);
        common.limits.max_source_pieces = common.limits.max_source_pieces.max(spec.limits.max_source_pieces);
        common.limits.max_target_pieces = common.limits.max_target_pieces.max(spec.limits.max_target_pieces);
        common.punctuation_mentions = common.punctuation_mentions.zip(spec.punctuation_mentions).map(|(a, b)| a || b);
    }
    Ok(common)
}

fn check_same_markers(folders: &[ShardFolder]) -> Result<()> {
    let first = &folders[0];
    let Some(other) = folders.iter().find(|folder| folder.spec.labels != first.spec.labels) else { return Ok(()) };
    let problem = format!("the shards' labels or their markers differ from those of {}", first.path.display());
    Err(Error::invalid(other.path.display(), problem, FOR_DIFFERENT_LABELS))
}

/// The labels that the base finds when it is told none, with their words.
fn inherited_labels(base: &Base) -> BTreeMap<String, String> {
    let Some(spec) = &base.spec else { return BTreeMap::new() };
    let fixed = || spec.labels.keys().map(|label| (label.clone(), plain_words(label))).collect();
    spec.prompt().map_or_else(fixed, |prompt| prompt.labels.clone())
}

/// Flat tables leave inner mentions unmarked, so beside them nested tables are asked in another way.
fn nested_marker(base: &Base, folders: &[ShardFolder]) -> Option<String> {
    let is_flat = |folder: &ShardFolder| folder.spec.structure == Structure::Flat;
    let gives_both = !folders.iter().all(is_flat) && folders.iter().any(is_flat);
    let inherited = base.spec.as_ref().and_then(Spec::nested_marker).cloned();
    inherited.or_else(|| gives_both.then(|| folders[0].spec.markers.end.clone()))
}

fn check_flat_by_default(folders: &[ShardFolder]) -> Result<()> {
    let refuse = |problem: String, remedy| Err(Error::invalid("--flat-by-default", problem, remedy));
    if let Some(folder) = folders.iter().find(|folder| folder.spec.structure == Structure::Discontinuous) {
        return refuse(format!("{} has discontinuous mentions", folder.path.display()), "leave the flag out");
    }
    if folders.iter().all(|folder| folder.spec.structure == Structure::Nested) {
        return refuse("all the shards are nested".into(), "add a folder of flat shards, from which to learn that");
    }
    Ok(())
}

fn plan_prompts(
    design: &Design,
    base: &Base,
    folders: &[ShardFolder],
    surveys: &[Survey],
    context: &Context,
) -> Result<(PromptSpec, PromptPlan)> {
    let labels_of = |surveys: &[Survey]| surveys.iter().flat_map(|survey| survey.labels.iter().cloned()).collect();
    let trained = labels_of(surveys);
    let own = labels_of(&surveys[..surveys.len() - design.rehearsed_folders]);
    let taxonomy = design.taxonomy.as_ref().map(|path| Taxonomy::read(path, context)).transpose()?;
    let wordings = Wordings::new(&design.wordings, taxonomy.unwrap_or_default(), trained, inherited_labels(base))?;
    // Whoever fine-tunes the starter wants their own labels, and can still ask for any other.
    let defaults = wordings.defaults(&design.default_labels, &own, base.name != STARTER)?;
    let prompt = PromptSpec { nested_marker: nested_marker(base, folders), ..PromptSpec::new(defaults) };
    let mut tables = Vec::new();
    for (ShardFolder { path, spec, .. }, survey) in folders.iter().zip(surveys) {
        let layout = PromptLayout::new(&prompt, &spec.markers, spec.structure, &base.vocabulary);
        let table = layout.and_then(|layout| Ok((layout, wordings.encode(&survey.labels, layout, &base.vocabulary)?)));
        tables.push(table.map_err(|fault| fault.at(path.display()))?);
    }
    Ok((prompt, PromptPlan { tables, few_labels: design.few_labels, wordings }))
}

/// A model of fixed labels would learn from each folder that the others' mentions are none.
fn check_same_labels(folders: &[ShardFolder], surveys: &[Survey]) -> Result<()> {
    let mut whole = folders.iter().zip(surveys).filter(|(_, survey)| survey.samples > 0);
    let Some((first, first_survey)) = whole.next() else { return Ok(()) };
    for (other, survey) in whole {
        if let Some(label) = survey.labels.symmetric_difference(&first_survey.labels).next() {
            let (having, lacking) = if survey.labels.contains(label) { (other, first) } else { (first, other) };
            let problem = format!(
                "it has no {} mention, as {} has, so a model of fixed labels would learn that there are none",
                quoted(label),
                having.path.display(),
            );
            return Err(Error::invalid(lacking.path.display(), problem, FOR_DIFFERENT_LABELS));
        }
    }
    Ok(())
}

impl Plan {
    pub fn new(design: &Design, base: &Base, folders: &[ShardFolder], context: &Context) -> Result<Self> {
        let (decoder, mode) = resolve(design, base)?;
        folders.iter().try_for_each(|folder| folder.check_base(base, decoder))?;
        let mut spec = common_spec(folders)?;
        spec.vocabulary = base.vocabulary.fingerprint();
        spec.added_pieces.clear();
        spec.limits.max_source_pieces = design.max_source_pieces.unwrap_or(spec.limits.max_source_pieces);
        let survey = || folders.iter().map(|folder| folder.survey(base, context)).collect::<Result<Vec<_>>>();
        if decoder == Decoder::Sequence {
            check_same_markers(folders)?;
            if folders.len() > 1 {
                check_same_labels(folders, &survey()?)?;
            }
            spec.min_score = design.min_score.unwrap_or(0.0);
            return Ok(Self { spec, parallel: None });
        }

        let surveys = survey()?;
        if let Some((folder, _)) = folders.iter().zip(&surveys).find(|(_, survey)| survey.labels.is_empty()) {
            let problem = "no original sample has a mention, and the parallel decoder learns from no other kind";
            return Err(Error::invalid(folder.path.display(), problem, "tokenize entity sets that have mentions"));
        }
        let samples: u64 = surveys.iter().map(|survey| survey.samples).sum();
        let continuing: u64 = surveys.iter().map(|survey| survey.continuing).sum();
        let has_context = !design.no_context && continuing as f64 >= LEAST_CONTINUING_SHARE * samples as f64;
        let (prompt, prompts) = if mode == LabelMode::RunTime {
            spec.labels.clear();
            Some(plan_prompts(design, base, folders, &surveys, context)?).unzip()
        } else {
            check_same_labels(folders, &surveys)?;
            spec.add_labels(surveys[0].labels.clone()).map_err(|fault| fault.at(folders[0].path.display()))?;
            (None, None)
        };
        if design.flat_by_default {
            check_flat_by_default(folders)?;
            spec.structure = Structure::Flat;
        }
        spec.set_parallel(Some(ParallelSpec { context: has_context, prompt }));
        spec.min_score = design.min_score.unwrap_or(DEFAULT_PARALLEL_MIN_SCORE);
        spec.punctuation_mentions.get_or_insert(surveys.iter().any(|survey| survey.may_have_punctuation_mention));
        Ok(Self { spec, parallel: Some(ParallelPlan { samples, prompts }) })
    }

    pub fn prompts(&self) -> Option<&PromptPlan> {
        self.parallel.as_ref()?.prompts.as_ref()
    }

    /// The `gner.json` to score a dev table with. A model that takes labels at run time is asked for the table's.
    pub fn spec_for_dev(&self, dev_labels: &BTreeSet<String>) -> Spec {
        let mut spec = self.spec.clone();
        let prompt = spec.parallel_mut().and_then(|parallel| parallel.prompt.as_mut());
        if let Some((prompt, plan)) = prompt.zip(self.prompts()).filter(|_| !dev_labels.is_empty()) {
            prompt.labels = plan.wordings.asking(dev_labels);
        }
        spec
    }
}
