//! The English words that the grouping of names knows. Each list is in small letters, with spaces between its words.

use std::collections::HashSet;
use std::sync::LazyLock;

const PERSON_LABELS: &str = "per pers person persons people actor actress artist athlete author director doctor \
    employee judge lawyer musician musicalartist patient player politician researcher scientist singer writer";
const ORGANISATION_LABELS: &str = "org orgs organization organizations organisation organisations company companies \
    corporation business firm bank employer";

const MALE_TITLES: &str = "mr mister sir lord herr monsieur king prince father uncle";
const FEMALE_TITLES: &str = "mrs ms miss dame lady madam madame frau mme queen princess aunt";
const OTHER_TITLES: &str = "mx dr doctor prof professor rev reverend president senator sen rep governor gov judge \
    justice minister prime chancellor mayor general gen colonel col captain capt lt sgt";
const GENERATIONS: &str = "jr sr ii iii iv";

/// Each legal form's spellings, the usual one first.
const LEGAL_FORMS: [&str; 4] = ["corp corporation", "inc incorporated", "co company", "ltd limited"];
const OTHER_LEGAL_FORMS: &str = "llc llp lp plc ag gmbh kg sa sas sarl spa srl nv bv ab as asa aps oy oyj pty se";
/// Words that a firm's short name leaves out.
const DESCRIPTORS: &str = "group holding holdings international industries systems technologies partners";
/// Words that an acronym may leave out, and that are no name by themselves.
const MINOR_WORDS: &str = "the of and for in on at to a an de del della der den di du da la le van von al el bin";
/// Titles that people are also named.
const TITLES_AS_NAMES: &str = "king prince queen princess lord lady justice judge sen";
/// Names that are far more often ordinary words when they have no capital.
const EVERYDAY_WORDS: &str = "i a am as be by go he hi if is it me my no oh ok or so up us we will may can who the and are \
    was its his her not all one new per you our for but how now out she too two why yes any did get got had has him let \
    put see use also been from have here just more much only over some soon than that them then they this very well were \
    what when with your about after again there these those which would please thanks thank hello dear sorry \
    art ash baker ball bank banks bar beach bell berry best bill bills bird bishop black block blue bond book box branch \
    bridge bridges bright brook brooks brown bush butler call camp card carpenter case cash castle chance chase child \
    church clay close cook cotton crane cross crystal dawn day deal dean down drew driver duke early earl east english \
    faith farmer fast field fields fine fish fisher flowers ford forest foster fox frank free friend frost gates gay \
    glass gold golden good grace grant gray green grey guest guy hall hand hard hart head hill home honey hood hope \
    house hunt hunter iris jack jade job joy judge justice key king knight lady lake lamb land lane large law light \
    link little long lord love low major man march mark marsh mason max means mercy miles miller mills money moon \
    night noble north page park parks pat pay pearl penny person pool pope porter post potter power powers price \
    prince queen rain ray read reading reed rice rich river rivers rob rock rose ruby sales sandy sharp shepherd short \
    silver sky small smart snow son song south speed spring staff star stone storm street strong sue summer sun sweet \
    swift victor wade walker wall ward waters way weeks wells west white winter wise wolf wood woods young";

fn has(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Person,
    Organisation,
    Other,
}

impl Kind {
    /// Goes by a label's last word, and then its first: "company director" and "person_name" are people.
    pub fn of_label(label: &str) -> Self {
        let label = label.to_lowercase();
        let words: Vec<&str> = label.split(|c: char| !c.is_alphabetic()).collect();
        let kind_of = |word: &&str| match word {
            _ if has(PERSON_LABELS, word) => Some(Self::Person),
            _ if has(ORGANISATION_LABELS, word) => Some(Self::Organisation),
            _ => None,
        };
        words.last().into_iter().chain(words.first()).find_map(kind_of).unwrap_or(Self::Other)
    }
}

pub fn is_title(word: &str) -> bool {
    gender_of_title(word).is_some() || has(OTHER_TITLES, word)
}

pub fn is_title_alone(word: &str) -> bool {
    is_title(word) && !has(TITLES_AS_NAMES, word)
}

pub fn gender_of_title(word: &str) -> Option<&'static str> {
    [("male", MALE_TITLES), ("female", FEMALE_TITLES)].into_iter().find(|(_, list)| has(list, word)).map(|it| it.0)
}

pub fn generation(word: &str) -> Option<&'static str> {
    GENERATIONS.split(' ').find(|&listed| listed == word)
}

pub fn legal_form(word: &str) -> Option<&'static str> {
    let usual = LEGAL_FORMS.iter().find(|spellings| has(spellings, word)).and_then(|it| it.split(' ').next());
    usual.or_else(|| OTHER_LEGAL_FORMS.split(' ').find(|&listed| listed == word))
}

pub fn is_descriptor(word: &str) -> bool {
    has(DESCRIPTORS, word)
}

pub fn is_minor(word: &str) -> bool {
    has(MINOR_WORDS, word)
}

pub fn is_everyday(word: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| EVERYDAY_WORDS.split(' ').collect());
    WORDS.contains(word) || is_minor(word)
}
