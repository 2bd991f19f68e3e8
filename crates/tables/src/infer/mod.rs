//! Chooses a schema in two passes. Each gives a summary that merges exactly, so the result depends
//! neither on the order of the rows nor on how they are divided among tables.

pub(crate) mod census;
mod disguised;
mod extent;
mod large;
pub(crate) mod levels;
mod profile;
mod zones;

use ahash::AHashSet;
use ghist::{Field, Kind, Notation, Schema};
use messages::{Opt, message};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::column::in_order;
use crate::encode::sparse::IndexRange;
use crate::error::list;
use crate::text::TextSample;
use crate::{Column, Content, Error, InferOptions, Result, Table, Warning, Warnings, index, names};
use census::ContentCounts;
use large::DistinctIntegers;
use levels::ValueCounts;
pub use profile::{Facts, Profile};

/// The first pass of inference: what sorts of values each feature holds.
///
/// ```
/// use tables::{Census, InferOptions, ReadOptions, Reader};
///
/// let read = |csv: &'static str| Reader::new("part", csv.as_bytes(), &ReadOptions::default());
/// let (a, b) = (read("x\nred\nblue")?.read_all()?, read("x\n7")?.read_all()?);
/// let mut census = Census::of(&a, &InferOptions::default())?;
/// census.merge(Census::of(&b, &InferOptions::default())?)?;
/// let mut levels = census.levels(&a)?;
/// levels.merge(census.levels(&b)?)?;
/// let (schema, _warnings) = levels.schema();
/// assert_eq!(schema.fields[0].kind.categories().unwrap().len(), 3);
/// # Ok::<(), tables::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Census {
    features: Vec<Feature>,
    sparse: Option<IndexRange>,
    /// The width of a matrix, of whose features only the categorical ones are listed.
    matrix: Option<usize>,
    /// Those of all its features, if it has any.
    names: Option<Vec<String>>,
    /// Warnings about the columns that were left out.
    left_out: Warnings,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Feature {
    name: String,
    wish: Option<Wish>,
    /// Whether its looks can make it free text.
    may_be_text: bool,
    counts: ContentCounts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Wish {
    Categorical,
    Numeric,
    Text,
}

impl Wish {
    fn option(self) -> Opt {
        match self {
            Self::Categorical => Opt::Categorical,
            Self::Numeric => Opt::Numeric,
            Self::Text => Opt::Text,
        }
    }
}

impl Feature {
    fn content(&self) -> Content {
        match (self.wish, self.counts.content()) {
            (Some(Wish::Categorical | Wish::Text), _) => Content::Text,
            (Some(Wish::Numeric), Content::Text) => Content::Number,
            (_, content) => content,
        }
    }

    fn is_free_text(&self) -> bool {
        match self.wish {
            Some(wish) => wish == Wish::Text,
            None => self.may_be_text && self.counts.looks_like_free_text(),
        }
    }

    fn large_range(&self) -> Option<(i128, i128)> {
        self.counts.large_range().filter(|_| self.content() == Content::Number)
    }

    fn needs_values(&self) -> bool {
        self.content() == Content::Text || self.large_range().is_some()
    }

    fn values(&self, column: &Column) -> Result<KeptValues> {
        Ok(match self.content() {
            _ if self.is_free_text() => KeptValues::Sample(TextSample::of(column)?),
            Content::Text => KeptValues::Text(Box::new(ValueCounts::of(column)?)),
            _ if self.needs_values() => KeptValues::Large(DistinctIntegers::of(column)?),
            _ => KeptValues::Unneeded,
        })
    }

    fn field(&self, values: &KeptValues, warnings: &mut Vec<Warning>) -> Field {
        let Self { name, counts, .. } = self;
        let is_open = self.wish.is_none() && !counts.is_dictionary();
        let (kind, notation) = match (self.content(), values) {
            (_, KeptValues::Text(value_counts)) => {
                match is_open.then(|| value_counts.as_numbers()).flatten() {
                    Some(notation) => (Kind::Number, notation),
                    None => {
                        let categories = value_counts.categories(name, warnings);
                        let notation = value_counts.notation(&categories, counts.is_dictionary());
                        (Kind::Category(categories), notation)
                    }
                }
            }
            (_, KeptValues::Sample(sample)) => (Kind::Text(sample.vocabulary()), Notation::Plain),
            (_, KeptValues::Large(distinct)) => {
                let anchors = self.large_range().and_then(|(min, max)| distinct.anchors(min, max));
                (Kind::Number, anchors.map_or(Notation::Plain, Notation::Anchored))
            }
            (Content::Boolean, _) => (Kind::Boolean, Notation::Plain),
            (Content::Time, _) => (Kind::Time, counts.notation()),
            _ => (Kind::Number, counts.notation()),
        };
        let looks_like_id = match (&kind, values) {
            (Kind::Category(_), KeptValues::Text(value_counts)) if is_open => {
                warnings.extend(value_counts.mostly_numbers().map(|example| {
                    Warning::NumbersAsText { column: name.clone(), example: example.into() }
                }));
                value_counts.looks_like_id()
            }
            _ => is_open && kind == Kind::Number && counts.looks_like_id(name),
        };
        warnings.extend(looks_like_id.then(|| Warning::LooksLikeId { column: name.clone() }));
        let mut field = Field::new(name, kind);
        field.notation = notation;
        field
    }
}

/// What the second pass keeps of one feature.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum KeptValues {
    Unneeded,
    Text(Box<ValueCounts>),
    Large(DistinctIntegers),
    Sample(TextSample),
}

impl KeptValues {
    fn merge(&mut self, other: Self) {
        match (self, other) {
            (Self::Text(ours), Self::Text(theirs)) => ours.merge(*theirs),
            (Self::Large(ours), Self::Large(theirs)) => ours.merge(theirs),
            (Self::Sample(ours), Self::Sample(theirs)) => ours.merge(theirs),
            _ => {}
        }
    }
}

impl Census {
    /// Counts the values of one table.
    ///
    /// # Errors
    /// If an option names an absent column, a feature's name is repeated or empty, or its values
    /// are nested or not UTF-8.
    pub fn of(table: &Table, options: &InferOptions) -> Result<Self> {
        let left_out = Warnings::default();
        if let Some(matrix) = &table.matrix {
            if !options.text.is_empty() {
                let name = table.name();
                let problem =
                    message!("{name}: a matrix of numbers has no column for {}", Opt::Text);
                return Err(Error::InvalidOption(problem));
            }
            let (wish, counts) = (Some(Wish::Categorical), ContentCounts::default());
            let named = options.categorical.iter().filter(|name| !options.exclude.contains(name));
            let feature = |name: &String| Feature {
                name: name.clone(),
                wish,
                may_be_text: false,
                counts: counts.clone(),
            };
            let (names, matrix) = (matrix.names().map(Vec::from), Some(matrix.features().width()));
            return Ok(Self {
                features: named.map(feature).collect(),
                sparse: None,
                matrix,
                names,
                left_out,
            });
        }
        let mut wishes = vec![None; table.columns.len()];
        for (names, wish) in [
            (&options.categorical, Wish::Categorical),
            (&options.numeric, Wish::Numeric),
            (&options.text, Wish::Text),
        ] {
            for i in table.positions(&names::strs(names))? {
                if let Some(other) = wishes[i].replace(wish).filter(|&other| other != wish) {
                    let column = crate::error::quote(&table.columns[i].name);
                    return Err(Error::InvalidOption(message!(
                        "column {column} is in both {} and {}",
                        other.option(),
                        wish.option()
                    )));
                }
            }
        }
        let excluded = table.positions(&names::strs(&options.exclude))?;
        if let Some(sparse) = &table.sparse {
            let span = sparse.span(table.origin.source.options.index_base);
            return Ok(Self {
                features: Vec::new(),
                sparse: Some(span),
                matrix: None,
                names: None,
                left_out,
            });
        }
        let mut is_feature = vec![true; wishes.len()];
        excluded.into_iter().for_each(|i| is_feature[i] = false);
        let left_out = index::leave_out(table, &mut is_feature, |i| wishes[i].is_some())?;
        let features = (0..wishes.len()).filter(|&i| is_feature[i]);
        let names: Vec<_> = features.map(|i| table.columns[i].name()).collect();
        let not_text: AHashSet<_> = options.not_text.iter().collect();
        let features = in_order(table.positions(&names)?.into_par_iter().map(|i| {
            let column = &table.columns[i];
            Ok(Feature {
                name: column.name.clone(),
                wish: wishes[i],
                may_be_text: !not_text.contains(&column.name),
                counts: ContentCounts::of(column)?,
            })
        }))?;
        Ok(Self { features, sparse: None, matrix: None, names: None, left_out })
    }

    /// Adds the counts of other rows.
    ///
    /// # Errors
    /// If the two do not have the same features in the same order.
    pub fn merge(&mut self, other: Self) -> Result<()> {
        if (self.matrix, &self.names) != (other.matrix, &other.names) {
            return Err(mismatch("they are not all matrices of one width".into()));
        }
        if self.names() != other.names() || self.sparse.is_some() != other.sparse.is_some() {
            let (ours, theirs) = (list(&self.names()), list(&other.names()));
            return Err(mismatch(format!("one has the features [{ours}], another [{theirs}]")));
        }
        self.features.iter_mut().zip(other.features).for_each(|(a, b)| a.counts.merge(&b.counts));
        self.sparse = self.sparse.zip(other.sparse).map(|(a, b)| a.merge(b));
        self.left_out.extend(other.left_out);
        Ok(())
    }

    /// The second pass over one table, once this census covers all of them.
    ///
    /// # Errors
    /// If the table lacks a feature.
    pub fn levels(&self, table: &Table) -> Result<Levels> {
        let features = self.features.par_iter();
        let values = match &table.matrix {
            Some(matrix) => {
                in_order(features.map(|it| it.values(&matrix.named(&table.origin, &it.name)?)))
            }
            None => {
                let columns = features.zip(table.positions(&self.names())?);
                in_order(columns.map(|(feature, i)| feature.values(&table.columns[i])))
            }
        };
        Ok(Levels { census: self.clone(), values: values? })
    }

    /// The second pass's outcome, if there are no values for it to count.
    pub fn without_levels(&self) -> Option<Levels> {
        let values = vec![KeptValues::Unneeded; self.features.len()];
        let is_needed = self.features.iter().any(Feature::needs_values);
        (!is_needed).then(|| Levels { census: self.clone(), values })
    }

    /// The time zone of a feature of times: ascending seconds since 1970, each with the seconds that the
    /// zone is ahead of UTC from then on. It is empty for UTC, for times without a zone, and for any
    /// other column.
    ///
    /// A typed column has its own zone's changes from 1970 to 2100. Text with several offsets has those
    /// of a zone that agrees with them. Other text has its commonest offset throughout.
    ///
    /// ```
    /// use tables::{Census, Reader};
    ///
    /// let csv = "sold\n2024-03-31 01:59:00+01:00\n2024-03-31 03:00:00+02:00";
    /// let table = Reader::new("sales", csv.as_bytes(), &Default::default())?.read_all()?;
    /// let offsets = Census::of(&table, &Default::default())?.utc_offsets("sold");
    /// // Summer time ends on 27 October.
    /// assert!(offsets.contains(&(1_729_990_800, 3600)));
    /// # Ok::<(), tables::Error>(())
    /// ```
    pub fn utc_offsets(&self, column: &str) -> Vec<(i64, i32)> {
        let feature = self.features.iter().find(|feature| feature.name == column);
        let times = feature.filter(|feature| feature.content() == Content::Time);
        times.map_or_else(Vec::new, |feature| feature.counts.utc_offsets())
    }

    fn names(&self) -> Vec<&str> {
        self.features.iter().map(|feature| feature.name.as_str()).collect()
    }
}

/// The second pass of inference: how often each category occurs, which very large integers, and a sample
/// of each free text. See [`Census`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Levels {
    census: Census,
    values: Vec<KeptValues>,
}

impl Levels {
    /// Adds the counts of other rows.
    ///
    /// # Errors
    /// If the two do not come from the same census.
    pub fn merge(&mut self, other: Self) -> Result<()> {
        if self.census != other.census {
            return Err(mismatch("their categories were counted under different censuses".into()));
        }
        self.values.iter_mut().zip(other.values).for_each(|(a, b)| a.merge(b));
        Ok(())
    }

    /// The schema of all the rows that were counted.
    pub fn schema(&self) -> (Schema, Warnings) {
        let mut warnings = self.census.left_out.to_vec();
        let features = self.census.features.iter().zip(&self.values);
        let fields: Vec<_> =
            features.map(|(feature, values)| feature.field(values, &mut warnings)).collect();
        if let Some(span) = self.census.sparse {
            let mut schema = Schema::default();
            schema.fields = span.fields().collect();
            return (schema, Warnings(warnings));
        }
        let Some(width) = self.census.matrix else {
            return (Schema::new(fields), Warnings(warnings));
        };
        let mut schema = match &self.census.names {
            Some(names) => {
                Schema::new(names.iter().map(|it| Field::new(it, Kind::Number)).collect())
            }
            None => Schema::numeric(width),
        };
        for field in fields {
            schema.position(&field.name).into_iter().for_each(|i| schema.fields[i] = field.clone());
        }
        (schema, Warnings(warnings))
    }
}

fn mismatch(reason: String) -> Error {
    Error::file("the data", format!("its parts do not match: {reason}"))
}
