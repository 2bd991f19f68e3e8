//! The kinds of trees that are tried beside the search's winner.

use gbm::{CategoryEncoding, Expressions};

use super::features::{self, Generator};
use crate::Result;
use crate::auto::searcher::Searcher;
use crate::auto::space::{Hyperparameter, SearchPoint};
use crate::auto::{Named, rounded};

/// The arithmetic features that a candidate's trees see.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sees {
    Columns,
    /// The operations on two of the leading columns that gain most.
    Pairs,
    /// The same among those, and the first few combined with a further column.
    Triples,
    Components,
    /// A linear model of the label.
    Linear,
    PairsAndLinear,
}

/// How they differ from the winner's.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Trees {
    Same,
    WideCrosses,
    OtherEncoding,
    /// Large ones, whose nodes choose among few columns, as in a random forest.
    Forest,
    /// Large ones with random thresholds, as extra trees have.
    Extra,
    /// Four leaves, for an almost additive model.
    Shallow,
    /// Large leaves, and each tree on some of the columns.
    Smooth,
}

/// By what they tend to gain for their work, since large data affords only the first few.
const KINDS: [(Sees, Trees); 12] = [
    (Sees::Columns, Trees::Same),
    (Sees::Columns, Trees::WideCrosses),
    (Sees::Pairs, Trees::Same),
    (Sees::Columns, Trees::Forest),
    (Sees::Linear, Trees::Same),
    (Sees::Components, Trees::Same),
    (Sees::Linear, Trees::Shallow),
    (Sees::PairsAndLinear, Trees::Extra),
    (Sees::Triples, Trees::Same),
    (Sees::Columns, Trees::Smooth),
    (Sees::Columns, Trees::OtherEncoding),
    (Sees::Components, Trees::Forest),
];

/// A setting to try.
pub(super) struct Candidate {
    /// The parameters in which it differs from the winner.
    pub own: Named,
    /// Each run's arithmetic features, if they are fitted to labels and so must differ from the final ones.
    pub by_run: Vec<Vec<String>>,
    /// From 0, for the winner.
    pub number: usize,
}

/// Gives the candidates that make sense for the rows, and leave the user's choices alone.
pub(super) struct Portfolio<'a> {
    searcher: &'a Searcher<'a>,
    winner: SearchPoint,
    generator: Generator<'a>,
    /// The place of the next kind.
    next: usize,
    /// The parameters of those that were given.
    given: Vec<Named>,
}

impl<'a> Portfolio<'a> {
    pub fn new(searcher: &'a Searcher<'a>, winner: SearchPoint, generator: Generator<'a>) -> Self {
        Self { searcher, winner, generator, next: 0, given: Vec::new() }
    }

    /// The winner itself comes first.
    pub fn next(&mut self) -> Result<Option<Candidate>> {
        while let Some(&(sees, trees)) = KINDS.get(self.next) {
            self.next += 1;
            let (last, by_run) = self.arithmetic(sees)?;
            let mut own = self.parameters(trees)?;
            own.extend(
                (!last.is_empty()).then(|| ("arithmetic_features", Expressions(last).to_string())),
            );
            if self.given.contains(&own) {
                continue;
            }
            self.given.push(own.clone());
            return Ok(Some(Candidate { own, by_run, number: self.given.len() - 1 }));
        }
        Ok(None)
    }

    /// The work that went into choosing features.
    pub fn work(&self) -> f64 {
        self.generator.work
    }

    /// The features for the final run, and for each run of the trial if those differ.
    fn arithmetic(&mut self, sees: Sees) -> Result<(Vec<String>, Vec<Vec<String>>)> {
        let generator = &mut self.generator;
        let common = match sees {
            Sees::Columns | Sees::Linear => Vec::new(),
            Sees::Pairs | Sees::PairsAndLinear => generator.pairs()?,
            Sees::Triples => generator.triples()?,
            Sees::Components => generator.components()?,
        };
        if !matches!(sees, Sees::Linear | Sees::PairsAndLinear) {
            return Ok((common, Vec::new()));
        }
        let features::Linear { of_all, by_run } = generator.linear()?;
        let with_common = |own: &Vec<String>| [&common[..], own].concat();
        Ok((with_common(of_all), by_run.iter().map(with_common).collect()))
    }

    /// Those that differ from the winner's, and are the search's to set.
    fn parameters(&self, trees: Trees) -> Result<Named> {
        let Searcher { space, trials, .. } = self.searcher;
        let usual = self.searcher.params(self.winner)?;
        let times = |factor| ("max_leaves", space.more_leaves(self.winner, factor).to_string());
        let rows = |name, count: f64| (name, rounded(count * space.unit));
        let set = |name, value: &str| (name, value.to_owned());
        let encoding = |it: CategoryEncoding| ("category_encoding", it.to_string());
        let mut own = match trees {
            Trees::Same => Vec::new(),
            Trees::WideCrosses if space.has_crosses() => {
                vec![encoding(CategoryEncoding::WideCrosses)]
            }
            Trees::WideCrosses => Vec::new(),
            Trees::OtherEncoding => vec![encoding(match usual.category_encoding {
                CategoryEncoding::Sets => CategoryEncoding::Statistics,
                _ => CategoryEncoding::Sets,
            })],
            Trees::Forest => {
                vec![times(4), set("random_thresholds", "0"), set("colsample_bynode", "0.2")]
            }
            Trees::Extra => {
                vec![times(2), set("random_thresholds", "1"), set("colsample_bynode", "0.5")]
            }
            Trees::Shallow => {
                vec![
                    set("max_leaves", "4"),
                    set("random_thresholds", "0"),
                    set("colsample_bynode", "0.4"),
                ]
            }
            Trees::Smooth => vec![
                times(2),
                set("random_thresholds", "4"),
                set("colsample_bynode", "1"),
                set("colsample_bytree", "0.6"),
                rows("reg_lambda", 1.0),
                rows("min_child_weight", 20.0),
            ],
        };
        let usual = usual.pairs();
        own.retain(|(name, text)| {
            let is_free = match Hyperparameter::deciding(name) {
                Some(parameter) => space.is_free(parameter),
                None => !trials.plan.recipe.settings.is_set(name),
            };
            is_free && !usual.iter().any(|it| it.0 == *name && it.1 == *text)
        });
        Ok(own)
    }
}
