//! Mentions that need no model, and how they combine with a model's.

mod built_in;
mod patterns;
mod terms;
mod wordings;

use super::mention::{Mention, make_set};
use super::text::Span;
use super::text::taken::Outermost;
pub use patterns::{Patterns, built_in_names};
pub use terms::{TermList, Terms, Token};
pub use wordings::pattern_named;

#[derive(Default)]
pub struct Rules {
    pub patterns: Patterns,
    pub terms: Option<Terms>,
}

impl Rules {
    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.patterns.labels().chain(self.terms.iter().flat_map(|terms| &terms.labels).map(String::as_str))
    }

    /// The mentions of the terms and the patterns, sorted by their spans, and the occurrences of blocked terms.
    fn find(&self, text: &str) -> (Vec<(Span, &str)>, Outermost) {
        let (mut found, mut blocked) = (Vec::new(), Vec::new());
        for (span, label) in self.terms.iter().flat_map(|terms| terms.find(text)) {
            match label {
                Some(label) => found.push((span, label)),
                None => blocked.push(span),
            }
        }
        let terms = Outermost::of(found.iter().map(|&(span, _)| span));
        found.retain(|&(span, _)| !terms.encloses(span));
        found.extend(self.patterns.find(text).into_iter().filter(|&(span, _)| !terms.covers(span)));
        let blocked = Outermost::of(blocked);
        found.retain(|&(span, _)| !blocked.covers(span));
        found.sort_unstable();
        (found, blocked)
    }

    /// Adds the rules' mentions, which have no score, to a model's. A mention gives way only to one that covers all of
    /// it, so that a rule never leaves unmarked what was marked without it. If `may_nest`, a model's mention also stays
    /// inside a rule's.
    pub fn apply(&self, text: &str, mentions: &mut Vec<Mention>, may_nest: bool) {
        let (found, blocked) = self.find(text);
        let ruled = Outermost::of(found.iter().map(|&(span, _)| span));
        mentions.retain(|mention| {
            let extent = mention.extent();
            let gives_way = match may_nest {
                true => !mention.is_discontinuous() && found.binary_search_by_key(&extent, |&(span, _)| span).is_ok(),
                false => ruled.covers(extent),
            };
            !gives_way && !blocked.covers(extent)
        });
        mentions.extend(found.into_iter().map(|(span, label)| Mention::unscored(label, span)));
        make_set(mentions);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ner::text::CharText;
    use crate::ner::text::folded::Case;
    use crate::testing::mention;

    fn rules(patterns: &[&str], terms: &[(&str, &str)]) -> Rules {
        let patterns: Vec<String> = patterns.iter().map(|&pattern| pattern.to_owned()).collect();
        let mut list = TermList::new(Case::Exact);
        for &(term, label) in terms {
            list.add(term, Some(label).filter(|label| !label.is_empty()));
        }
        Rules { patterns: Patterns::new(&[], &patterns).unwrap(), terms: Some(list.finish().unwrap()) }
    }

    fn applied(rules: &Rules, text: &str, mut mentions: Vec<Mention>, may_nest: bool) -> Vec<String> {
        rules.apply(text, &mut mentions, may_nest);
        mentions.iter().map(|it| format!("{} {}", it.label, it.text(&CharText::new(text)))).collect()
    }

    #[test]
    fn a_term_wins_over_a_pattern_and_a_pattern_over_the_model() {
        let rules = rules(&[r"CODE=[A-Z]-\d+( bis)?"], &[("A-1", "ROAD")]);
        let model = vec![mention("ORG", &[(11, 14)]), mention("PER", &[(16, 19)])];
        assert_eq!(applied(&rules, "😀 A-1    , B-2, Ola", model, false), ["ROAD A-1", "CODE B-2", "PER Ola"]);
        assert_eq!(applied(&rules, "A-1 bis", vec![], false), ["CODE A-1 bis", "ROAD A-1"]);
    }

    #[test]
    fn a_term_gives_way_only_to_one_around_it() {
        let rules = rules(&[], &[("a b", "X"), ("b c", "Y"), ("b c d", "Z"), ("a b", "LATER")]);
        assert_eq!(applied(&rules, "a b c. b c d", vec![], false), ["LATER a b", "X a b", "Y b c", "Z b c d"]);
    }

    #[test]
    fn a_blocked_term_removes_what_lies_inside_it_and_not_what_lies_around_it() {
        let rules = rules(&[], &[("Company", "ORG"), ("Company", ""), ("Paris Hilton", ""), ("Paris", "LOC")]);
        let model = vec![mention("ORG", &[(0, 7)]), mention("ORG", &[(9, 21)])];
        let found = applied(&rules, "Company, Ford Company, Paris Hilton, Paris", model, false);
        assert_eq!(found, ["ORG Ford Company", "LOC Paris"]);
    }

    #[test]
    fn a_models_mention_stays_around_or_across_a_rules_and_inside_it_if_the_model_nests() {
        let rules = rules(&[], &[("New York", "CITY")]);
        let model = || vec![mention("ORG", &[(0, 14)]), mention("LOC", &[(0, 8)]), mention("X", &[(4, 14)])];
        let kept = ["ORG New York Times", "CITY New York", "X York Times"];
        assert_eq!(applied(&rules, "New York Times", model(), true), kept);
        assert_eq!(applied(&rules, "New York Times", model(), false), kept);
        let inside = || vec![mention("LOC", &[(4, 8)])];
        assert_eq!(applied(&rules, "New York", inside(), true), ["CITY New York", "LOC York"]);
        assert_eq!(applied(&rules, "New York", inside(), false), ["CITY New York"]);
    }

    #[test]
    fn a_group_named_mention_leaves_out_its_context_and_empty_matches_are_none() {
        let rules = rules(&[r"ORDER=order(?<mention> \d+)", r"NONE=x*\s*"], &[]);
        assert_eq!(applied(&rules, "é order 12 and 13", vec![], false), ["ORDER 12"]);
    }
}
