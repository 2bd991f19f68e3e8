//! The features that stand for the tokens of texts. They are numbered after the schema's fields.

use std::ops::Range;
use std::sync::Arc;

use ghist::{Categories, Kind, Schema};

use super::{Flat, Model, Node, Tree};

/// Each field of text with the numbers of its tokens' features, which rise.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct TokenRanges(Vec<(u32, Range<usize>)>);

impl TokenRanges {
    pub fn new(schema: &Schema) -> Self {
        Self(schema.texts().map(|(field, _, features)| (field as u32, features)).collect())
    }

    /// The field that a feature is a token of, and the token's place in its vocabulary.
    pub fn find(&self, feature: u32) -> Option<(&u32, usize)> {
        let feature = feature as usize;
        let (field, range) = self.0.get(self.0.partition_point(|it| it.1.end <= feature))?;
        Some((field, feature.checked_sub(range.start)?))
    }
}

impl Model {
    /// The position of a field of text that some tree reads, if there is one.
    pub fn text_in_use(&self) -> Option<usize> {
        let features = self.trees.iter().flat_map(|tree| &*tree.features);
        let mut fields = features.flat_map(|feature| self.sources(feature));
        let is_text = |field: &&u32| self.tokens.0.iter().any(|it| it.0 == **field);
        fields.find(is_text).map(|&field| field as usize)
    }

    /// The same model with other fields in place of its texts, if it has texts and none is
    /// [in use](Model::text_in_use). They are numbers `as_numbers`, or else categorical without categories.
    pub fn without_texts(&self, as_numbers: bool) -> Option<Self> {
        if self.tokens.0.is_empty() || self.text_in_use().is_some() {
            return None;
        }
        let (mut model, fields) = (self.clone(), self.schema.fields.len());
        for &(field, _) in &self.tokens.0 {
            model.schema.fields[field as usize].kind = match as_numbers {
                true => Kind::Number,
                false => Kind::Category(Categories::Text(Vec::new())),
            };
        }
        (model.width, model.tokens) = (fields, TokenRanges(Vec::new()));
        let renumber = |feature: &mut u32| {
            *feature -= if *feature as usize >= fields { (self.width - fields) as u32 } else { 0 };
        };
        for tree in &mut model.trees {
            let mut nodes = Vec::from_iter(tree.nodes());
            for node in &mut nodes {
                match node {
                    Node::Split { feature, .. } => renumber(feature),
                    Node::LinearLeaf(leaf) => {
                        leaf.terms.iter_mut().for_each(|it| renumber(&mut it.0))
                    }
                    _ => {}
                }
            }
            *tree = Tree::with_statistics(tree.outputs().start as u32, &nodes, tree.statistics())
                .ok()?;
        }
        model.flat = Arc::new(Flat::new(&model.schema));
        model.trees_changed();
        model.calibration.clone_from(&self.calibration);
        Some(model)
    }

    /// The position of a field of text and one of its tokens, if that is what this feature stands for.
    pub fn as_token(&self, feature: u32) -> Option<(usize, &str)> {
        let (&field, place) = self.tokens.find(feature)?;
        let vocabulary = self.schema.fields[field as usize].kind.vocabulary()?;
        Some((field as usize, &vocabulary.tokens[place]))
    }
}
