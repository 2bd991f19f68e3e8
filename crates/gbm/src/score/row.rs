//! Scoring one row without allocating. Several trees are walked together, as rows are in a block.

use std::ops::Range;

use ghist::{Categories, Notation};

use super::walk::{LANES, add_leaf};
use super::{PredictError, PredictOptions};
use crate::model::{Flat, PackedNode};
use crate::{Model, Tree};

/// The features that are worked out once and kept on the stack. Later ones are read at each use.
pub(super) const KEPT: usize = 256;
/// Any number that is no category's code.
const UNKNOWN: f64 = -1.0;
/// The sizes of floats that stand for more than one integer.
const ROUNDED: Range<f64> = (1_u64 << f64::MANTISSA_DIGITS) as f64..f64::INFINITY;

/// One feature of a row as a table holds it, for [`Model::predict_values`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// No value.
    Missing,
    /// A number, or a category that is a whole number. NaN is missing.
    Number(f64),
    /// The same, for integers and categories too large for `f64` to tell apart.
    Integer(i64),
    /// A category that is text.
    Text(&'a str),
}

impl Model {
    /// Scores one row, with categories as codes, to the same bits as [`Model::predict`]. It neither
    /// allocates nor locks. `buffer` needs room for [`Model::outputs`] values; the result is part of it.
    ///
    /// # Errors
    /// As [`Model::predict`], and if the buffer is too short.
    pub fn predict_row<'b, T: Copy + Into<f64>>(
        &self,
        row: &[T],
        options: PredictOptions<'_>,
        buffer: &'b mut [f64],
    ) -> Result<&'b [f64], PredictError> {
        self.check_width(row.len())?;
        self.score_row(|feature| row[feature].into(), options, buffer)
    }

    /// As [`Model::predict_row`], with categories by value. One that the model has not seen is unknown.
    ///
    /// ```
    /// # use gbm::{Model, Node, PredictOptions, Rule, Side, Transform, Tree, Value};
    /// # use ghist::{Categories, Field, Kind, Schema};
    /// # let cities = Kind::Category(Categories::Text(vec!["Lima".into(), "Oslo".into()]));
    /// # let schema = Schema::new(vec![Field::new("age", Kind::Number), Field::new("city", cities)]);
    /// # let mut model = Model::new(schema, "squared", vec![0.0], Transform::Identity)?;
    /// # let rule = Rule::Categorical { codes: vec![1], missing: Side::Right, unknown: Side::Right };
    /// # let split = Node::Split { feature: 1, rule, left: 1, right: 2 };
    /// # model.push_round(vec![Tree::new(0, &[split, Node::Leaf(7.0), Node::Leaf(0.0)])?])?;
    /// let (row, mut buffer) = ([Value::Number(41.0), Value::Text("Oslo")], [0.0]);
    /// assert_eq!(model.predict_values(&row, PredictOptions::default(), &mut buffer)?, [7.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// As [`Model::predict_row`], and if text is given for a number, a number for text, or a float
    /// for an integer that it cannot hold. This crate cannot cut free text into tokens.
    pub fn predict_values<'b>(
        &self,
        row: &[Value<'_>],
        options: PredictOptions<'_>,
        buffer: &'b mut [f64],
    ) -> Result<&'b [f64], PredictError> {
        if let Some((field, _)) = self.as_token(self.schema().fields.len() as u32) {
            let feature = self.schema().fields[field].name.clone();
            let expected = "free text, which `tallyboost::Predictor` reads";
            return Err(PredictError::ValueKind { feature, expected });
        }
        self.check_width(row.len())?;
        for (field, value) in self.schema().fields.iter().zip(row) {
            let wants_text = matches!(field.kind.categories(), Some(Categories::Text(_)));
            let is_anchored = matches!(field.notation, Notation::Anchored(_));
            let expected = match value {
                Value::Missing => continue,
                Value::Number(number) if number.is_nan() => continue,
                Value::Number(number) if is_anchored && ROUNDED.contains(&number.abs()) => {
                    "an integer"
                }
                Value::Text(_) if !wants_text => "a number",
                Value::Number(_) | Value::Integer(_) if wants_text => "text",
                _ => continue,
            };
            return Err(PredictError::ValueKind { feature: field.name.clone(), expected });
        }
        self.score_row(|feature| self.encode(feature, row[feature]), options, buffer)
    }

    /// The columns of a row: the features, and then the model's offset and exposure if it names any.
    pub fn row_names(&self) -> impl Iterator<Item = &str> {
        let (features, roles) = (self.schema().fields.iter().map(|it| &it.name), self.roles());
        features.chain(&roles.offset).chain(&roles.exposure).map(String::as_str)
    }

    /// A row's offset plus the logarithm of its exposure, from its `values` after the features.
    ///
    /// # Errors
    /// If those are not the ones that [`Model::row_names`] lists, or one is out of range.
    pub fn row_offset(
        &self,
        mut values: impl ExactSizeIterator<Item = f64>,
    ) -> Result<Option<f64>, PredictError> {
        let roles = self.roles();
        match usize::from(roles.offset.is_some()) + usize::from(roles.exposure.is_some()) {
            named if named != values.len() => return Err(PredictError::RowOffsets),
            0 if roles.needs_offset => return Err(PredictError::OffsetsNeeded),
            0 => return Ok(None),
            _ => {}
        }
        let refuse = |role, expected| Err(PredictError::OffsetValue { role, expected });
        let offset = roles.offset.as_ref().and_then(|_| values.next()).unwrap_or(0.0);
        match values.next() {
            _ if !offset.is_finite() => refuse("offset", "a finite number"),
            None => Ok(Some(offset)),
            Some(exposure @ 0.0..f64::INFINITY) => Ok(Some(exact::ln(exposure) + offset)),
            Some(_) => refuse("exposure", "a finite number from 0 up"),
        }
    }

    /// The number that a view of features holds for a value.
    fn encode(&self, feature: usize, value: Value<'_>) -> f64 {
        let sorted = &self.codes_by_value[feature];
        let search = |all: &[i64], n| sorted.binary_search_by_key(&n, |&code| all[code as usize]);
        let found = match (value, self.categories(feature as u32)) {
            (Value::Missing, _) => return f64::NAN,
            (Value::Text(text), Some(Categories::Text(all))) => {
                sorted.binary_search_by_key(&text, |&code| &all[code as usize]).ok()
            }
            (Value::Text(_), _) => None,
            (Value::Integer(n), Some(Categories::Integer(all))) => search(all, n).ok(),
            (Value::Number(x), Some(Categories::Integer(all))) if !x.is_nan() => {
                let whole = i64::try_from(x as i128).ok().filter(|&n| n as f64 == x);
                whole.and_then(|n| search(all, n).ok())
            }
            (Value::Integer(n), _) => return self.number(feature, n as f64, || n.into()),
            (Value::Number(x), _) => return self.number(feature, x, || x.round() as i128),
        };
        found.map_or(UNKNOWN, |at| sorted[at].into())
    }

    /// What the trees see for a number that is nearest to this float and this integer.
    fn number(&self, feature: usize, float: f64, integer: impl Fn() -> i128) -> f64 {
        match &self.schema().fields[feature].notation {
            Notation::Anchored(anchors) if float.is_finite() => anchors.number(integer()),
            &Notation::Sentinel(sentinel) if float as f32 == sentinel as f32 => f64::NAN,
            _ => float,
        }
    }

    fn score_row<'b>(
        &self,
        input: impl Fn(usize) -> f64,
        options: PredictOptions<'_>,
        buffer: &'b mut [f64],
    ) -> Result<&'b [f64], PredictError> {
        let (outputs, found) = (self.outputs(), buffer.len());
        let Some(margins) = buffer.get_mut(..outputs) else {
            return Err(PredictError::Buffer { outputs, found });
        };
        margins.copy_from_slice(self.intercepts());
        self.add_offsets(options.offsets, margins)?;
        let numbers = self.tree_numbers(options.range(self))?;
        self.add_to_row(numbers, input, margins);
        if !options.margin {
            self.transform().apply(margins, outputs);
        }
        Ok(&margins[..self.prediction_width(options)])
    }

    /// Adds the trees with these numbers to the margins of the row whose features `input` gives.
    pub(super) fn add_to_row(
        &self,
        numbers: Range<usize>,
        input: impl Fn(usize) -> f64,
        margins: &mut [f64],
    ) {
        let width = self.width;
        let all = width + self.derived().len();
        let mut kept = [0.0; KEPT];
        kept.iter_mut().zip(0..width).for_each(|(kept, feature)| *kept = input(feature));
        for feature in width..all.min(KEPT) {
            kept[feature] = self.value_of(feature as u32, |input| kept[input]);
        }
        let value = |feature: u32| match kept.get(feature as usize) {
            Some(&value) => value,
            None => self.value_of(feature, &input),
        };
        if self.flat.holds(&numbers) {
            return self.flat.add_to_row(numbers, &kept[..all.min(Flat::MAX_FEATURES)], margins);
        }

        for group in self.trees()[numbers].chunks(LANES) {
            let leaves = if group.iter().all(|tree| tree.plain) {
                find_leaves(group, |node, _| node.plain_goes_right(value(node.feature)))
            } else {
                find_leaves(group, |node, tree| self.goes_right(tree, node, value(node.feature)))
            };
            match margins {
                [margin] if group.iter().all(|tree| tree.linear.is_empty()) => {
                    let values = group.iter().zip(&leaves).map(|(t, &leaf)| t.values[leaf]);
                    *margin = values.fold(*margin, |sum, value| sum + value);
                }
                _ => group.iter().zip(&leaves).for_each(|(t, &l)| add_leaf(t, l, value, margins)),
            }
        }
    }

    /// Writes the leaf that the same row reaches in each of those trees.
    pub(super) fn leaves_of_row(
        &self,
        numbers: Range<usize>,
        input: impl Fn(usize) -> f64,
        leaves: &mut [u32],
    ) {
        for (group, leaves) in self.trees()[numbers].chunks(LANES).zip(leaves.chunks_mut(LANES)) {
            let found = find_leaves(group, |node, tree| {
                self.goes_right(tree, node, self.value_of(node.feature, &input))
            });
            leaves.iter_mut().zip(found).for_each(|(leaf, found)| *leaf = found as u32);
        }
    }

    /// A feature of the schema, or a derived one.
    #[inline]
    fn value_of(&self, feature: u32, input: impl Fn(usize) -> f64) -> f64 {
        match self.as_derived(feature) {
            Some(derived) => derived.compute(|it| (input(it as usize), self.category_count(it))),
            None => input(feature as usize),
        }
    }

    #[inline]
    fn goes_right(&self, tree: &Tree, node: &PackedNode, value: f64) -> bool {
        node.goes_right(value, self.category_count(node.feature), &tree.sets)
    }

    #[inline]
    pub(super) fn category_count(&self, feature: u32) -> u32 {
        self.categories(feature).map_or(0, |all| all.len() as u32)
    }
}

/// The row's leaf in each tree. Spare lanes repeat the first tree.
#[inline(never)]
fn find_leaves(group: &[Tree], goes_right: impl Fn(&PackedNode, &Tree) -> bool) -> [usize; LANES] {
    /// The steps between asking whether every tree has reached a leaf.
    const STRIDE: usize = 6;
    let (mut trees, mut depth) = ([&group[0]; LANES], 0);
    for (lane, tree) in trees.iter_mut().zip(group) {
        (*lane, depth) = (tree, depth.max(tree.depth()));
    }
    let mut nodes = [0; LANES];
    loop {
        for _ in 0..depth.min(STRIDE) {
            for lane in 0..LANES {
                // The node exists. Unlike indexing, this ends each lane's work before the next
                // one's begins, which keeps it in registers.
                if let Some(node) = trees[lane].packed.get(nodes[lane]) {
                    nodes[lane] = node.left() as usize + usize::from(goes_right(node, trees[lane]));
                }
            }
        }
        depth = depth.saturating_sub(STRIDE);
        if depth == 0 || !(0..LANES).any(|lane| trees[lane].is_split(nodes[lane])) {
            return nodes;
        }
    }
}
