//! Groups a document's mentions into entities, by the spelling of their names alone.

mod name;
pub mod vocabulary;

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

pub use name::Name;
use vocabulary::Kind;

#[derive(Debug, PartialEq)]
pub struct Entity<'a> {
    pub label: &'a str,
    /// The fullest of its variants.
    pub name: &'a str,
    /// Each way that it is written, in order of first use.
    pub variants: Vec<&'a str>,
    /// Positions among the mentions that were grouped, in order.
    pub mentions: Vec<usize>,
}

/// The mentions with one label and one text.
struct Variant<'a> {
    label: &'a str,
    text: &'a str,
    name: Name,
    mentions: Vec<usize>,
}

fn variants<'a>(mentions: impl IntoIterator<Item = (&'a str, &'a str)>) -> Vec<Variant<'a>> {
    let mut variants: Vec<Variant> = Vec::new();
    let mut positions = HashMap::new();
    for (mention, (label, text)) in mentions.into_iter().enumerate() {
        let position = *positions.entry((label, text)).or_insert(variants.len());
        if position == variants.len() {
            variants.push(Variant {
                label,
                text,
                name: Name::parse(text, Kind::of_label(label)),
                mentions: Vec::new(),
            });
        }
        variants[position].mentions.push(mention);
    }
    variants
}

/// For each variant, the position of the fullest variant of its entity. `variants` has the fullest first.
fn fullest_forms(variants: &[Variant]) -> Vec<usize> {
    let mut fullest: Vec<usize> = Vec::with_capacity(variants.len());
    let mut heads_by_key: HashMap<(&str, String), Vec<usize>> = HashMap::new();
    for (position, variant) in variants.iter().enumerate() {
        let listed = |key: String| heads_by_key.get(&(variant.label, key)).map_or(&[][..], Vec::as_slice);
        let shortest_list = variant.name.keys_as_short().into_iter().map(listed).min_by_key(|heads| heads.len());
        let by_acronym = variant.name.acronym.clone().map(listed);
        let nearby: BTreeSet<usize> = shortest_list.into_iter().chain(by_acronym).flatten().copied().collect();
        let mut heads: Vec<usize> =
            nearby.into_iter().filter(|&head| variant.name.is_form_of(&variants[head].name)).collect();
        if heads.len() > 1 {
            heads.retain(|&head| variant.name.is_closest_to(&variants[head].name));
        }
        match heads[..] {
            [head] => fullest.push(head),
            _ => {
                fullest.push(position);
                for key in variant.name.keys_as_full() {
                    heads_by_key.entry((variant.label, key)).or_default().push(position);
                }
            }
        }
    }
    fullest
}

/// `mentions` are labels and texts. A name that could be a form of two entities is an entity of its own. The entities
/// come in order of their first mentions.
pub fn group<'a>(mentions: impl IntoIterator<Item = (&'a str, &'a str)>) -> Vec<Entity<'a>> {
    let mut variants = variants(mentions);
    variants.sort_by_cached_key(|variant| Reverse(variant.name.fullness()));
    let mut groups: Vec<Vec<&Variant>> = vec![Vec::new(); variants.len()];
    for (variant, fullest) in variants.iter().zip(fullest_forms(&variants)) {
        groups[fullest].push(variant);
    }
    let mut entities: Vec<Entity> = groups.into_iter().flat_map(without_contradictions).map(entity).collect();
    entities.sort_unstable_by_key(|entity| entity.mentions[0]);
    entities
}

/// "Mr Berg" and "Mrs Berg" cannot both be "Kim Berg", and nothing says which is. Each then stands alone, and so does
/// "Berg".
fn without_contradictions<'v, 'a>(group: Vec<&'v Variant<'a>>) -> Vec<Vec<&'v Variant<'a>>> {
    let mut claims: Vec<&Name> = group.iter().map(|variant| &variant.name).collect();
    claims.sort_unstable_by_key(|name| name.claims());
    claims.dedup_by_key(|name| name.claims());
    let is_disputed = |variant: &Variant| claims.iter().any(|other| other.contradicts(&variant.name));
    let disputed: Vec<&Variant> = group.iter().copied().filter(|variant| is_disputed(variant)).collect();
    let mut groups: Vec<Vec<&Variant>> = Vec::new();
    for &variant in &group {
        let stands_apart = disputed
            .iter()
            .any(|other| variant.name.is_form_of(&other.name) && other.name.words.len() >= variant.name.words.len());
        let home = match stands_apart {
            true => groups.iter_mut().find(|group| group[0].name.is_same_as(&variant.name)),
            false => groups.first_mut(),
        };
        match home {
            Some(home) => home.push(variant),
            None => groups.push(vec![variant]),
        }
    }
    groups
}

fn entity<'a>(mut group: Vec<&Variant<'a>>) -> Entity<'a> {
    let Variant { label, text: name, .. } = *group[0];
    group.sort_unstable_by_key(|variant| variant.mentions[0]);
    let mut mentions: Vec<usize> = group.iter().flat_map(|variant| &variant.mentions).copied().collect();
    mentions.sort_unstable();
    Entity { label, name, variants: group.iter().map(|variant| variant.text).collect(), mentions }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each entity as its variants between bars.
    fn grouped(label: &str, texts: &str) -> Vec<String> {
        group(texts.split('|').map(|text| (label, text))).iter().map(|entity| entity.variants.join("|")).collect()
    }

    #[test]
    fn the_forms_of_a_persons_name_are_one_entity_under_the_fullest() {
        let texts = ["Berg", "Mr Berg", "Ola Berg", "Berg", "O. Berg", "Ola", "BERG's"];
        let entities = group(texts.map(|text| ("PER", text)));
        assert_eq!(entities.len(), 1);
        assert_eq!((entities[0].name, entities[0].mentions.len(), entities[0].variants.len()), ("Ola Berg", 7, 6));
    }

    #[test]
    fn an_ambiguous_surname_stays_apart() {
        assert_eq!(grouped("person", "Ola Berg|Kari Berg|Berg|BERG|Kari"), ["Ola Berg", "Kari Berg|Kari", "Berg|BERG"]);
        assert_eq!(
            grouped("PER", "Kim Berg|Mr Berg|Mrs Berg|Mr. Berg|Berg|Kim"),
            ["Kim Berg|Kim", "Mr Berg|Mr. Berg", "Mrs Berg", "Berg"]
        );
        assert_eq!(grouped("PER", "Mr Ola Berg|Mrs Kari Berg|Mrs Berg"), ["Mr Ola Berg", "Mrs Kari Berg|Mrs Berg"]);
        assert_eq!(grouped("PER", "Ola Berg Jr.|Ola Berg Sr.|Ola Berg").len(), 3);
    }

    #[test]
    fn a_firm_is_the_same_without_its_legal_form_but_not_with_another() {
        assert_eq!(
            grouped("ORG", "Norvik|Norvik Corp.|Norvik Corporation|Norvik Shipping Ltd"),
            ["Norvik|Norvik Corp.|Norvik Corporation", "Norvik Shipping Ltd"]
        );
        assert_eq!(
            grouped("company", "Merck & Co.|Merck|Ford Motor Co|Ford"),
            ["Merck & Co.|Merck", "Ford Motor Co|Ford"]
        );
        assert_eq!(grouped("ORG", "Norvik Inc.|Norvik GmbH|Norvik|Bank|Bank of Norway").len(), 5);
    }

    #[test]
    fn an_acronym_joins_its_only_long_form() {
        let texts = "WHO|the World Health Organization|Bank of England|BOE|Who";
        assert_eq!(grouped("ORG", texts), ["WHO|the World Health Organization", "Bank of England|BOE", "Who"]);
        assert_eq!(grouped("LOC", "U.S.|United States|US"), ["U.S.|United States|US"]);
        assert_eq!(grouped("ORG", "General Motors|General Mills|GM").len(), 3);
    }

    #[test]
    fn other_names_join_only_when_they_are_the_same() {
        assert_eq!(grouped("LOC", "New York|York|NEW\nYORK"), ["New York|NEW\nYORK", "York"]);
        assert_eq!(grouped("MONEY", "$1.50|$150|.").len(), 3);
        assert_eq!(group([("PER", "Jordan"), ("LOC", "Jordan")]).len(), 2);
    }
}
