//! The decoding constraint (§3.3): a pure state machine over source positions.
//!
//! The pieces written so far may match several positions in the source, so the state inside a mention
//! is a set of paths through its words. The label settles which one is meant.
//!
//! A model that has lost its place wants to write an earlier mention again. Forbidding that would push it
//! into a wrong one, so each mention may be repeated, to no effect. It may only once, which ends any loop.

use std::ops::Range;

use crate::method::codec::Markers;
use crate::method::spec::Structure;
use crate::method::tokens::Word;
use crate::method::vocabulary::Piece;

/// A mention as positions in a window.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Placed {
    /// Ascending.
    pub words: Vec<usize>,
    pub label: usize,
}

#[derive(Debug, Clone)]
struct Path {
    words: Vec<usize>,
    /// How many pieces of the last word are written.
    written: usize,
}

/// An earlier mention that the pieces since `[s]` spell so far.
#[derive(Debug, Clone)]
struct Repeat {
    mention: usize,
    written: usize,
}

#[derive(Debug, Clone)]
enum Phase {
    Start,
    BetweenMentions,
    /// Just after `[s]` there is one path, with no words.
    InMention(Vec<Path>, Vec<Repeat>),
    Labelled,
    Done,
}

#[derive(Debug, Clone)]
pub struct State {
    phase: Phase,
    pub mentions: Vec<Placed>,
    /// Which of `mentions` were written a second time.
    pub repeated: Vec<usize>,
}

impl State {
    pub fn start() -> Self {
        Self { phase: Phase::Start, mentions: Vec::new(), repeated: Vec::new() }
    }

    pub fn is_done(&self) -> bool {
        matches!(self.phase, Phase::Done)
    }

    fn has_place(&self, words: &[usize]) -> bool {
        self.mentions.iter().any(|mention| mention.words == words)
    }

    fn has_mention(&self, words: &[usize], label: usize) -> bool {
        self.mentions.iter().any(|mention| mention.label == label && mention.words == words)
    }

    /// Lower is better: not before the previous mention, then fewest gaps, shortest, leftmost.
    fn rank<'p>(&self, words: &'p [usize]) -> impl Ord + use<'p> {
        let goes_back = self.mentions.last().is_some_and(|previous| words[0] < previous.words[0]);
        let gaps = words.windows(2).filter(|pair| pair[0] + 1 != pair[1]).count();
        (goes_back, gaps, words[words.len() - 1] - words[0], words)
    }
}

/// One legal continuation of a path.
enum Move {
    Continue,
    StartWord(usize),
    Label(usize),
}

#[derive(Clone, Copy)]
pub struct Grammar<'a> {
    pub words: &'a [Word],
    pub markers: &'a Markers,
    pub structure: Structure,
}

impl Grammar<'_> {
    /// The pieces that may come next, ascending. Empty only once the state is done.
    pub fn allowed(&self, state: &State) -> Vec<Piece> {
        let mut pieces = match &state.phase {
            Phase::Start => vec![self.markers.start],
            Phase::BetweenMentions if self.can_grow(state, &[]) => vec![self.markers.mention_start, self.markers.end],
            Phase::BetweenMentions => vec![self.markers.end],
            Phase::InMention(paths, repeats) => {
                let new = paths.iter().flat_map(|path| self.moves(state, path)).map(|(piece, _)| piece);
                new.chain(repeats.iter().map(|repeat| self.next_piece(state, repeat))).collect()
            }
            Phase::Labelled => vec![self.markers.mention_end],
            Phase::Done => Vec::new(),
        };
        pieces.sort_unstable();
        pieces.dedup();
        pieces
    }

    /// `piece` must be one of those that `allowed` gave.
    pub fn step(&self, state: &mut State, piece: Piece) {
        state.phase = match std::mem::replace(&mut state.phase, Phase::Done) {
            Phase::Start | Phase::Labelled => Phase::BetweenMentions,
            Phase::BetweenMentions if piece == self.markers.mention_start => {
                let repeatable = (0..state.mentions.len()).filter(|mention| !state.repeated.contains(mention));
                let repeats = repeatable.map(|mention| Repeat { mention, written: 0 }).collect();
                Phase::InMention(vec![Path { words: Vec::new(), written: 0 }], repeats)
            }
            Phase::InMention(paths, repeats) => self.step_in_mention(state, &paths, repeats, piece),
            Phase::BetweenMentions | Phase::Done => Phase::Done,
        };
    }

    fn step_in_mention(&self, state: &mut State, paths: &[Path], mut repeats: Vec<Repeat>, piece: Piece) -> Phase {
        let mut longer = Vec::new();
        let mut finished = Vec::new();
        for path in paths {
            for (_, legal) in self.moves(state, path).into_iter().filter(|&(offered, _)| offered == piece) {
                match legal {
                    Move::Continue => longer.push(Path { words: path.words.clone(), written: path.written + 1 }),
                    Move::StartWord(word) => {
                        longer.push(Path { words: [&path.words[..], &[word]].concat(), written: 1 })
                    }
                    Move::Label(label) => finished.push((&path.words, label)),
                }
            }
        }
        if let Some((words, label)) =
            finished.into_iter().min_by_key(|&(words, _)| (state.has_place(words), state.rank(words)))
        {
            state.mentions.push(Placed { words: words.clone(), label });
            return Phase::Labelled;
        }
        repeats.retain(|repeat| self.next_piece(state, repeat) == piece);
        if let Some(repeat) = repeats.first().filter(|_| self.markers.labels.contains(&piece)) {
            state.repeated.push(repeat.mention);
            return Phase::Labelled;
        }
        repeats.iter_mut().for_each(|repeat| repeat.written += 1);
        Phase::InMention(without_dominated(state, longer), repeats)
    }

    fn next_piece(&self, state: &State, repeat: &Repeat) -> Piece {
        let Placed { words, label } = &state.mentions[repeat.mention];
        let mut pieces = words.iter().flat_map(|&word| self.words[word].pieces.iter().copied());
        pieces.nth(repeat.written).unwrap_or(self.markers.labels[*label])
    }

    /// Both the mask and the transition come from here, so they cannot disagree.
    fn moves(&self, state: &State, path: &Path) -> Vec<(Piece, Move)> {
        if let Some(&piece) = path.words.last().and_then(|&word| self.words[word].pieces.get(path.written)) {
            return vec![(piece, Move::Continue)];
        }
        let words = self.next_words(&path.words).filter(|&word| self.can_take(state, &path.words, word));
        let words = words.map(|word| (self.words[word].pieces[0], Move::StartWord(word)));
        let labels = self.free_labels(state, &path.words).map(|label| (self.markers.labels[label], Move::Label(label)));
        words.chain(labels).collect()
    }

    fn next_words(&self, words: &[usize]) -> Range<usize> {
        match words.last() {
            None => 0..self.words.len(),
            Some(last) if self.structure == Structure::Discontinuous => last + 1..self.words.len(),
            Some(last) => last + 1..self.words.len().min(last + 2),
        }
    }

    fn free_labels(&self, state: &State, words: &[usize]) -> impl Iterator<Item = usize> {
        let labels = if words.is_empty() { 0 } else { self.markers.labels.len() };
        (0..labels).filter(move |&label| !state.has_mention(words, label))
    }

    fn can_grow(&self, state: &State, words: &[usize]) -> bool {
        !self.markers.labels.is_empty() && self.next_words(words).any(|word| self.can_take(state, words, word))
    }

    /// Whether some mention that is still legal begins with `words` and then `word`.
    fn can_take(&self, state: &State, words: &[usize], word: usize) -> bool {
        if self.structure == Structure::Flat {
            return !state.mentions.iter().any(|mention| mention.words.contains(&word));
        }
        match state.mentions.iter().find(|mention| mention.words.split_last() == Some((&word, words))) {
            Some(used) => self.free_labels(state, &used.words).next().is_some() || self.can_grow(state, &used.words),
            None => true,
        }
    }
}

/// Prunes dominated paths. Paths that end at the same position have the same continuations, and keep their
/// ranking in all of them. So once a path cannot land on an earlier mention's words, those ranked below it
/// can never be chosen. Without this, a repetitive sentence has exponentially many discontinuous paths.
fn without_dominated(state: &State, mut paths: Vec<Path>) -> Vec<Path> {
    let position = |path: &Path| (path.words[path.words.len() - 1], path.written);
    paths.sort_by(|a, b| position(a).cmp(&position(b)).then_with(|| state.rank(&a.words).cmp(&state.rank(&b.words))));
    let mut settled = None;
    paths.retain(|path| {
        let keep = settled != Some(position(path));
        if keep && !state.mentions.iter().any(|mention| mention.words.starts_with(&path.words)) {
            settled = Some(position(path));
        }
        keep
    });
    paths
}

#[cfg(test)]
mod tests;
