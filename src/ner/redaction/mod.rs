//! Replaces a document's mentions, their repeats and their variants.

pub mod kinds;
mod known_names;
mod name_parts;
mod plain_values;
mod pseudonyms;
mod rewritten;
pub mod widening;

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::mention::{EntitySet, Mention, make_set};
use super::text::folded::mended;
use super::text::taken::united;
use super::text::{CharText, Span};
use crate::base::error::Result;
use known_names::{FoundNames, KnownNames};
use plain_values::plain_value;
pub use pseudonyms::Key;
use pseudonyms::{WrittenName, WrittenNames};
use rewritten::Rewritten;

/// A mention with a lower score is often an ordinary word that has a capital, or has the wrong label.
const SURE_SCORE: f32 = 0.5;

/// Any number that the rows of one document share. They share their names and their pseudonyms.
pub type Document = u64;
/// Takes a row and its document.
pub type Visit<'a> = &'a mut dyn FnMut(Document, &EntitySet);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Replacement {
    /// [PER]
    #[default]
    Label,
    /// [PER_1], with one number for all variants of a name or value in a document
    Pseudonym,
    /// A * for each character, so that offsets stay the same
    Mask,
}

#[derive(Clone, Copy)]
pub struct Policy<'a> {
    /// Whether the mentions with this label are hidden.
    pub is_chosen: &'a (dyn Fn(&str) -> bool + Sync),
    pub replacement: Replacement,
    /// With one, a pseudonym is the same in every document.
    pub key: Option<&'a Key>,
}

/// Something to hide: a part of one of the row's mentions, or another occurrence of a name.
#[derive(Clone, Copy)]
struct Secret<'a> {
    span: Span,
    label: &'a str,
    mention: Option<&'a Mention>,
    /// 1 for a rule's mention. A repeat has less than the mentions that it repeats.
    score: f32,
}

impl Secret<'_> {
    /// Of those that overlap, the highest gives the label: a sure one before a doubtful one, and then the longest.
    fn rank(&self) -> (bool, u32, f32) {
        (self.score >= SURE_SCORE, self.span.len(), self.score)
    }
}

/// The union of secrets that overlap, which is replaced as the first of the highest rank would be.
struct Stretch<'a> {
    span: Span,
    leader: Secret<'a>,
}

/// Redacts the documents that it has learned.
pub struct Redactor<'a> {
    policy: Policy<'a>,
    names: KnownNames,
    pseudonyms: HashMap<WrittenName, String>,
}

impl<'a> Redactor<'a> {
    /// `read` visits all rows of some documents, in the same order each time that it is called. Only their names are
    /// kept, so the rows need not fit in memory, nor follow each other. Their mentions may be in any order.
    pub fn learn(policy: Policy<'a>, read: impl Fn(Visit) -> Result<()>) -> Result<Self> {
        let mut found = FoundNames::default();
        read(&mut |document, row| {
            let text = CharText::new(&row.text);
            for mention in row.entities.iter().filter(|mention| (policy.is_chosen)(&mention.label)) {
                found.add(document, &mention.label, &mention.text(&text), mention.score);
            }
        })?;
        let mut redactor = Self { policy, names: found.finish()?, pseudonyms: HashMap::new() };
        if policy.replacement == Replacement::Pseudonym {
            let mut written = WrittenNames::default();
            read(&mut |document, row| {
                let text = CharText::new(&row.text);
                for stretch in redactor.stretches(document, &row.text, &row.entities) {
                    written.add(redactor.written_name(document, stretch.leader, &text));
                }
            })?;
            redactor.pseudonyms = written.pseudonyms(policy.key);
        }
        Ok(redactor)
    }

    fn stretches<'s>(&'s self, document: Document, text: &str, mentions: &'s [Mention]) -> Vec<Stretch<'s>> {
        let chosen = mentions.iter().filter(|mention| (self.policy.is_chosen)(&mention.label));
        let mut parts: Vec<(Span, &Mention)> =
            chosen.flat_map(|it| it.spans.iter().map(move |&span| (span, it))).collect();
        parts.sort_by_key(|(span, _)| span.start);
        let mut parts = parts
            .into_iter()
            .map(|(span, it)| Secret { span, label: &it.label, mention: Some(it), score: it.score.unwrap_or(1.0) })
            .peekable();
        let mut repeats = self
            .names
            .occurrences(document, text)
            .map(|(span, label, is_sure)| Secret {
                span,
                label,
                mention: None,
                score: if is_sure { SURE_SCORE } else { 0.0 },
            })
            .peekable();
        let mut stretches: Vec<Stretch> = Vec::new();
        loop {
            let next_repeat = repeats.peek().map_or(u32::MAX, |repeat| repeat.span.start);
            let Some(secret) = parts.next_if(|part| part.span.start <= next_repeat).or_else(|| repeats.next()) else {
                return stretches;
            };
            match stretches.last_mut().filter(|last| secret.span.start < last.span.end) {
                Some(last) => {
                    last.span.end = last.span.end.max(secret.span.end);
                    if secret.rank() > last.leader.rank() {
                        last.leader = secret;
                    }
                }
                None => stretches.push(Stretch { span: secret.span, leader: secret }),
            }
        }
    }

    fn written_name(&self, document: Document, secret: Secret, text: &CharText) -> WrittenName {
        let written = secret.mention.map_or_else(|| text.slice(secret.span).to_owned(), |mention| mention.text(text));
        if let Some(value) = plain_value(secret.label, &written) {
            return (document, secret.label.to_owned(), value);
        }
        let written = mended(&written);
        let (label, source) = self.names.identify(document, &written).unwrap_or((secret.label, None));
        (document, label.to_owned(), source.map_or(written, str::to_owned))
    }

    fn rewrite(&self, document: Document, text: &str, stretches: &[Stretch], replacement: Replacement) -> Rewritten {
        let text = CharText::new(text);
        let stand_in = |&Stretch { span, leader }: &Stretch| match replacement {
            Replacement::Label => format!("[{}]", leader.label),
            Replacement::Mask => "*".repeat(span.len() as usize),
            Replacement::Pseudonym => {
                let name = self.written_name(document, leader, &text);
                let pseudonym = self.pseudonyms.get(&name).map(|pseudonym| format!("_{pseudonym}"));
                format!("[{}{}]", name.1, pseudonym.unwrap_or_default())
            }
        };
        Rewritten::new(&text, stretches.iter().map(|stretch| (stretch.span, stand_in(stretch))))
    }

    /// The row's mentions become the stand-ins, and those of the other labels that are not wholly replaced. Its ids are
    /// left to the caller.
    pub fn redact(&self, document: Document, row: EntitySet) -> EntitySet {
        let stretches = self.stretches(document, &row.text, &row.entities);
        let new = self.rewrite(document, &row.text, &stretches, self.policy.replacement);
        let stand_in = |(Stretch { leader, .. }, &(_, span)): (Stretch, &(Span, Span))| Mention {
            score: leader.mention.and_then(|mention| mention.score),
            ..Mention::unscored(leader.label, span)
        };
        let mut entities: Vec<Mention> = stretches.into_iter().zip(&new.changes).map(stand_in).collect();
        let moved = |spans: Vec<Span>| united(spans.into_iter().map(|span| new.moved(span)));
        let remains = |mention: &Mention| !mention.spans.iter().all(|&span| new.has_replaced(span));
        entities.extend(row.entities.into_iter().filter(remains).map(|it| Mention { spans: moved(it.spans), ..it }));
        make_set(&mut entities);
        let (words, sentences) = (row.words.map(moved), row.sentences.map(moved));
        EntitySet { id: row.id, doc_id: row.doc_id, text: new.text, words, sentences, entities }
    }

    /// The id with its `mentions` and the document's names replaced by their labels, if it has any.
    pub fn hide_in_id(&self, document: Document, id: &str, mentions: &[Mention]) -> Option<String> {
        let stretches = self.stretches(document, id, mentions);
        (!stretches.is_empty()).then(|| self.rewrite(document, id, &stretches, Replacement::Label).text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::mention;

    fn row(text: &str, entities: Vec<Mention>) -> EntitySet {
        EntitySet { text: text.to_owned(), entities, ..EntitySet::default() }
    }

    fn redact<'a>(document: &[EntitySet], policy: Policy<'a>) -> (Vec<EntitySet>, Redactor<'a>) {
        let read = |visit: Visit| {
            document.iter().for_each(|row| visit(0, row));
            Ok(())
        };
        let redactor = Redactor::learn(policy, read).unwrap();
        (document.iter().map(|row| redactor.redact(0, row.clone())).collect(), redactor)
    }

    fn all_with(replacement: Replacement) -> Policy<'static> {
        Policy { is_chosen: &|_| true, replacement, key: None }
    }

    fn texts(document: &[EntitySet], replacement: Replacement) -> Vec<String> {
        redact(document, all_with(replacement)).0.into_iter().map(|row| row.text).collect()
    }

    #[test]
    fn repeats_and_variants_that_were_not_found_get_the_same_pseudonym_in_every_row() {
        let document = [
            row("BERG met Kari Dahl.", vec![mention("PER", &[(9, 18)])]),
            row("😀 Ola Berg of Norvik Corp.", vec![mention("PER", &[(2, 10)]), mention("ORG", &[(14, 26)])]),
            row("Mr Berg's at ola.berg@norvik.example; Bergen, Dahl", vec![]),
        ];
        assert_eq!(
            texts(&document, Replacement::Pseudonym),
            [
                "[PER_1] met [PER_2].",
                "😀 [PER_1] of [ORG_1]",
                "Mr [PER_1]'s at [PER_1].[PER_1]@[ORG_1].example; Bergen, [PER_2]"
            ]
        );
    }

    #[test]
    fn overlapping_and_discontinuous_mentions_leave_nothing() {
        let overlapping = vec![mention("A", &[(0, 5)]), mention("B", &[(3, 12)]), mention("C", &[(6, 8)])];
        assert_eq!(texts(&[row("aa bb cc ddd e", overlapping)], Replacement::Label), ["[B] e"]);
        let apart = vec![mention("PER", &[(0, 3), (13, 17)]), mention("PER", &[(8, 17)])];
        let document = [row("Ola and Kari Berg", apart)];
        assert_eq!(texts(&document, Replacement::Pseudonym), ["[PER_1] and [PER_2]"]);
        assert_eq!(texts(&document, Replacement::Mask), ["*** and *********"]);
    }

    #[test]
    fn any_mentions_are_hidden_whole_behind_stand_ins_at_exact_offsets() {
        let mut random = fastrand::Rng::with_seed(0);
        let text = "абв где 😀жз ийк лмн";
        for _ in 0..500 {
            let mut fragment = || {
                let start = random.u32(0..16);
                Span::new(start, start + random.u32(1..4))
            };
            let mention = |label| Mention::from_fragments(label, &[fragment(), fragment()], &CharText::new(text));
            let mut entities: Vec<Mention> = ["A", "B", "A"].map(mention).into_iter().flatten().flatten().collect();
            make_set(&mut entities);
            let hidden: String = entities.iter().map(|it| it.text(&CharText::new(text))).collect();
            let (rows, _) = redact(&[row(text, entities)], all_with(Replacement::Pseudonym));
            assert!(!rows[0].text.contains(|c| c != ' ' && hidden.contains(c)), "{hidden} in {}", rows[0].text);
            let stand_ins = rows[0].entities.iter().map(|it| it.text(&CharText::new(&rows[0].text)));
            stand_ins.for_each(|it| assert!(it.starts_with('[') && it.ends_with(']'), "{it:?} in {}", rows[0].text));
        }
    }

    #[test]
    fn everyday_words_stay_unless_they_are_written_as_the_name() {
        let entities = vec![mention("PER", &[(0, 4)]), mention("ORG", &[(14, 28)])];
        let document = [row("Will will see Under Standing, US, us and Will.", entities)];
        assert_eq!(texts(&document, Replacement::Label), ["[PER] will see [ORG], [ORG], us and [PER]."]);
    }

    fn with_people(text: &str, names: &[&str]) -> EntitySet {
        let place = |name: &&str| {
            let start = text[..text.find(name).unwrap()].chars().count() as u32;
            mention("PER", &[(start, start + name.chars().count() as u32)])
        };
        row(text, names.iter().map(place).collect())
    }

    #[test]
    fn every_part_of_a_name_goes_however_it_is_joined_or_accented() {
        let cases: [(&str, &[&str], &str); 9] = [
            ("Minh Le is le roi. Mr Le, Al Gore, Al.", &["Minh Le", "Al Gore"], "# is le roi. Mr #, #, #."),
            ("Anne-Marie Berg-Dahl. Mrs Dahl, Anne.", &["Anne-Marie Berg-Dahl"], "#. Mrs #, #."),
            ("Prince Owusu. Prince, Dr Wu, Dr No, wu.", &["Prince Owusu", "Dr Wu"], "#. #, #, Dr No, #."),
            ("José Núñez, NUNEZ, Jose\u{301}. İpek Işık; IPEK isik", &["José Núñez", "İpek Işık"], "#, #, #. #; #"),
            ("Robert \"Bobby\" Tables, Bobby", &["Robert \"Bobby\" Tables"], "#, #"),
            ("王小明来了。小明走了。王先生是国王。", &["王小明"], "#来了。#走了。#是国王。"),
            (
                "Ola Berg: OlaBerg_CV, oberg@, berg85, Ola%20Berg, Bergs, Bergen",
                &["Ola Berg"],
                "#: #_CV, #@, #85, #, #, Bergen",
            ),
            ("Tina Dahl: C:\\tina, \"a\\ndahl\"", &["Tina Dahl"], "#: C:\\#, \"a\\n#\""),
            ("Mark Price said: mark the prices.", &["Mark Price"], "# said: mark the prices."),
        ];
        for (text, names, right) in cases {
            assert_eq!(texts(&[with_people(text, names)], Replacement::Label), [right.replace('#', "[PER]")]);
        }
    }

    #[test]
    fn a_value_has_one_pseudonym_however_it_is_written_and_with_a_key_in_every_document() {
        let pseudonyms = |label: &str, values: &[&str], key: Option<&Key>| {
            let whole = |text: &&str| row(text, vec![mention(label, &[(0, text.chars().count() as u32)])]);
            let policy = Policy { key, ..all_with(Replacement::Pseudonym) };
            Vec::from_iter(redact(&Vec::from_iter(values.iter().map(whole)), policy).0.into_iter().map(|row| row.text))
        };
        let cases = [
            ("PHONE", ["+1 713 555 0142", "(713) 555–0142 x11", "(213) 555-0142"]),
            ("phone number", ["+44 (0)20 7946 0958", "020 7946 0958", "020 7946 0959"]),
            ("IBAN", ["NO93 8601 1117 947", "no9386011117947", "NO93 8601 1117 948"]),
            ("EMAIL", ["Ola@Example.com", "ola%40example.com", "ola@example.org"]),
            ("DATE", ["3 March 2025", "2025-03-03", "2025-03-04"]),
            ("PER", ["José Dael-\nstrom", "JOSE DAELSTROM", "Kari Daelstrom"]),
        ];
        let [key, other] = [b"0123456789abcdef\r\n", b"0123456789abcdeg\r\n"].map(|it| Key::of_file(it).unwrap());
        for (label, values) in cases {
            assert_eq!(pseudonyms(label, &values, None), [1, 1, 2].map(|number| format!("[{label}_{number}]")));
            let [first, same, third] = values.map(|value| pseudonyms(label, &[value], Some(&key)));
            assert!(first == same && first != third && first != pseudonyms(label, &values[..1], Some(&other)));
        }
        // As `printf 'berg ola' | openssl dgst -sha256 -hmac 0123456789abcdef` gives it.
        assert_eq!(pseudonyms("PER", &["Berg, Ola"], Some(&key)), ["[PER_2871280b54fc]"]);
    }

    #[test]
    fn other_mentions_and_sentences_move_with_the_text() {
        let entities = vec![mention("ORG", &[(0, 19)]), mention("PER", &[(0, 8)]), mention("LOC", &[(21, 25)])];
        let sentences = Some(vec![Span::new(0, 20), Span::new(21, 26)]);
        let document = [EntitySet { sentences, ..row("Ola Berg Foundation. Oslo.", entities) }];
        let (rows, known) =
            redact(&document, Policy { is_chosen: &|label| label == "PER", ..all_with(Replacement::Label) });
        assert_eq!(rows[0].text, "[PER] Foundation. Oslo.");
        assert_eq!(
            rows[0].entities,
            [mention("ORG", &[(0, 16)]), mention("PER", &[(0, 5)]), mention("LOC", &[(18, 22)])]
        );
        assert_eq!(rows[0].sentences, Some(vec![Span::new(0, 17), Span::new(18, 23)]));
        assert_eq!(known.hide_in_id(0, "cv/ola_berg.txt", &[]).as_deref(), Some("cv/[PER]_[PER].txt"));
        assert_eq!(known.hide_in_id(1, "cv/ola_berg.txt", &[]), None);
    }
}
