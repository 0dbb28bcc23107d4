//! The models of a run: one, a built-in one for each language, or for personal data the union of the built-in ones.

mod by_language;
mod searches;

use crate::base::context::Context;
use crate::base::error::Result;
use crate::inference::model::Model;
use crate::inference::model_files::{NAMES, STARTER};
use crate::inference::options::ModelOptions;
use crate::inference::scheduler::{Annotation, Document, Pace, Scheduler};
use crate::method::decoding::Found;
use crate::method::spelling::{UNSPELLED_PASSAGE, UNSPELLED_ROW};
use crate::ner::mention::{Mention, make_set};
use crate::ner::text::CharText;
use by_language::ByLanguage;
use searches::{Search, Target};

/// Several models take turns, so that no more threads work than were asked for. A turn has this many bytes of text for
/// each piece of each thread's batch, which makes its start and its end cheap on any device.
const TURN_BYTES_PER_PIECE: usize = 64;
const MOST_TURN_BYTES: usize = 32 << 20;
/// What a row is reckoned to take beside its text.
const ROW_BYTES: usize = 16;

struct Member {
    scheduler: Scheduler,
    /// With `None`, its mentions stay as they are.
    targets: Option<Vec<Target>>,
}

#[derive(Default)]
pub struct Models {
    members: Vec<Member>,
    pub labels: Vec<String>,
}

impl Member {
    fn of_search(Search { options, mut targets }: Search, context: &Context) -> Result<Self> {
        let mut scheduler = Scheduler::load(&options, context)?;
        let codec = &mut scheduler.model.codec;
        let scores = targets.iter_mut().map(|target| *target.min_score.get_or_insert(codec.spec.min_score as f32));
        codec.spec.min_score = scores.fold(1.0, f32::min).into();
        codec.keeps_rivals = true;
        Ok(Self { scheduler, targets: Some(targets) })
    }

    fn taken(&self, mentions: Vec<Mention>, text: &str) -> Vec<Mention> {
        let Some(targets) = &self.targets else { return mentions };
        let text = CharText::new(text);
        mentions.iter().flat_map(|it| targets.iter().filter_map(|target| target.take(it, &text))).collect()
    }
}

fn bytes_of<T>(group: &[(T, Document)]) -> usize {
    group.iter().map(|(_, row)| ROW_BYTES + row.bytes.max(row.text.len())).sum()
}

/// With spaces for the marks of `_Ola Berg_`, which make a model take a name for code.
fn without_emphasis(row: &Document) -> Document {
    let mut row = row.clone();
    for at in Vec::from_iter(memchr::memchr2_iter(b'_', b'*', row.text.as_bytes())) {
        let text = &row.text;
        if !(text[..at].ends_with(char::is_alphanumeric) && text[at + 1..].starts_with(char::is_alphanumeric)) {
            row.text.replace_range(at..=at, " ");
        }
    }
    row
}

/// A row can be read if any of the models spells it.
fn united(earlier: Found, later: Found) -> Found {
    let is_unspelled = |error: &&str| [UNSPELLED_ROW, UNSPELLED_PASSAGE].contains(error);
    let errors = [earlier.error, later.error];
    let error = errors.into_iter().flatten().find(|it| !is_unspelled(it)).or(earlier.error.and(later.error));
    let mut mentions = [earlier.mentions, later.mentions].concat();
    mentions.sort_by(|left, right| right.score.unwrap_or_default().total_cmp(&left.score.unwrap_or_default()));
    make_set(&mut mentions);
    Found { mentions, error, confidence: [earlier.confidence, later.confidence].into_iter().flatten().reduce(f32::min) }
}

impl Models {
    pub fn load(options: &ModelOptions, for_redaction: bool, context: &Context) -> Result<Self> {
        // The first says where they run.
        let contexts = [context.clone(), context.without_progress()];
        if !for_redaction && options.goes_by_language() {
            let load = |(model, context): (&str, &Context)| {
                let options = ModelOptions { model: Some(model.into()), ..options.clone() };
                Ok(Member { scheduler: Scheduler::load(&options, context)?, targets: None })
            };
            let members: Vec<Member> = [STARTER, NAMES].into_iter().zip(&contexts).map(load).collect::<Result<_>>()?;
            return Ok(Self { labels: members[0].scheduler.labels.clone(), members });
        }
        if !for_redaction || options.model.is_some() {
            let mut scheduler = Scheduler::load(options, context)?;
            scheduler.model.codec.keeps_rivals = for_redaction;
            return Ok(Self { labels: scheduler.labels.clone(), members: vec![Member { scheduler, targets: None }] });
        }
        let (searches, labels) = searches::for_personal_data(options);
        let members = searches.into_iter().zip(&contexts).map(|(search, context)| Member::of_search(search, context));
        Ok(Self { members: members.collect::<Result<_>>()?, labels })
    }

    pub fn iter(&self) -> impl Iterator<Item = &Model> {
        self.members.iter().map(|member| &member.scheduler.model)
    }

    pub fn first(&self) -> Option<&Model> {
        self.iter().next()
    }

    pub fn fingerprint(&self) -> Option<String> {
        self.first().map(|_| Vec::from_iter(self.iter().map(|model| model.fingerprint.as_str())).join(" and "))
    }

    pub fn set_pace(&mut self, pace: Option<Pace>) {
        self.members.iter_mut().for_each(|member| member.scheduler.pace = pace);
    }

    /// As `Scheduler::run_groups`.
    pub fn run_groups<T: Send>(
        &self,
        groups: impl Iterator<Item = Result<Vec<(T, Document)>>> + Send,
        mut sink: impl FnMut(Option<(T, Annotation)>) -> Result<()>,
        context: &Context,
    ) -> Result<()> {
        let pieces = self.members.first().map_or(0, |it| it.scheduler.model.batch_pieces * it.scheduler.threads);
        let turn_bytes = MOST_TURN_BYTES.min(TURN_BYTES_PER_PIECE * pieces);
        match &self.members[..] {
            [Member { scheduler, targets: None }] => return scheduler.run_groups(groups, sink, context),
            [Member { scheduler: english, targets: None }, Member { scheduler: others, .. }] => {
                return ByLanguage { english, others, turn_bytes }.run_groups(groups, &mut sink, context);
            }
            _ => {}
        }
        let (mut turn, mut bytes) = (Vec::new(), 0);
        for group in groups {
            // The rows before an error are still annotated and saved.
            let group = match group {
                Ok(group) => group,
                Err(error) => return self.take_turns(turn, &mut sink, context).and(Err(error)),
            };
            bytes += bytes_of(&group);
            turn.push(group);
            if bytes >= turn_bytes {
                bytes = 0;
                self.take_turns(std::mem::take(&mut turn), &mut sink, context)?;
            }
        }
        self.take_turns(turn, &mut sink, context)
    }

    fn take_turns<T>(
        &self,
        groups: Vec<Vec<(T, Document)>>,
        sink: &mut dyn FnMut(Option<(T, Annotation)>) -> Result<()>,
        context: &Context,
    ) -> Result<()> {
        let (tags, groups): (Vec<Vec<T>>, Vec<Vec<Document>>) =
            groups.into_iter().map(|it| it.into_iter().unzip()).unzip();
        let mut tags = tags.into_iter().flatten();
        let mut earlier = Vec::new();
        for (number, member) in (1..).zip(&self.members) {
            let mut before = std::mem::take(&mut earlier).into_iter();
            let rows =
                groups.iter().map(|group| Ok(group.iter().map(|row| (&*row.text, without_emphasis(row))).collect()));
            let gather = |finished: Option<(&str, Annotation)>| {
                let Some((text, Annotation { sentences, mut found })) = finished else { return sink(None) };
                found.mentions = member.taken(found.mentions, text);
                let found = before.next().into_iter().fold(found, |later, earlier| united(earlier, later));
                if number == self.members.len() {
                    return sink(tags.next().zip(Some(Annotation { sentences, found })));
                }
                earlier.push(found);
                Ok(())
            };
            member.scheduler.run_groups(rows, gather, context)?;
        }
        Ok(())
    }
}
