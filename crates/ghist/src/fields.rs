//! The list of a schema's fields, which for a matrix need not be written out.

use std::borrow::Cow;
use std::ops::{Deref, DerefMut, Range};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Field, Kind, Notation};

/// A list of fields, to be used like a `Vec`. Clones share it until one changes.
///
/// Plain numbers called `f0`, `f1` and so on are *numbered*: only their range is kept, until something
/// borrows the fields themselves. The methods here never do, so they cost nothing for a million.
///
/// ```
/// let mut fields = ghist::Fields::numbered(0..1 << 20);
/// assert_eq!((fields.len(), &*fields.name(7), fields.described().len()), (1 << 20, "f7", 0));
/// fields[7].name = "age".into();
/// assert_eq!(fields.numbering(), None);
/// ```
#[derive(Clone, Default)]
pub struct Fields {
    numbers: Option<Range<u32>>,
    written: Arc<OnceLock<Vec<Field>>>,
}

impl Fields {
    /// Plain numbers that are called `f` and each of these numbers.
    pub fn numbered(numbers: Range<u32>) -> Self {
        Self { numbers: Some(numbers), written: Arc::default() }
    }

    /// The numbers in their names, if the fields are [numbered](Fields::numbered) ones or equal such.
    pub fn numbering(&self) -> Option<Range<u32>> {
        self.numbers.clone().or_else(|| {
            let mut fields = self.described().iter();
            let first = fields.next().and_then(own_number)?;
            fields.try_fold(first..first + 1, extended)
        })
    }

    /// The number of fields.
    #[inline]
    pub fn len(&self) -> usize {
        self.numbers.as_ref().map_or_else(|| self.deref().len(), ExactSizeIterator::len)
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// All fields, or none if they are numbered. That is enough to find any but plain numbers.
    #[inline]
    pub fn described(&self) -> &[Field] {
        if self.numbers.is_some() { &[] } else { self }
    }

    /// The name of a field.
    ///
    /// # Panics
    /// If there is no such field.
    pub fn name(&self, feature: usize) -> Cow<'_, str> {
        match self.numbers.clone().and_then(|mut numbers| numbers.nth(feature)) {
            Some(number) => field(number).name.into(),
            None => self.described()[feature].name.as_str().into(),
        }
    }

    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        let Some(numbers) = &self.numbers else {
            return self.iter().position(|field| field.name == name);
        };
        number_in(name).filter(|it| numbers.contains(it)).map(|it| (it - numbers.start) as usize)
    }
}

fn field(number: u32) -> Field {
    Field::new(format!("f{number}"), Kind::Number)
}

/// The number that [`field`] gives this name.
fn number_in(name: &str) -> Option<u32> {
    let digits = name.strip_prefix('f').filter(|it| *it == "0" || !it.starts_with(['0', '+']))?;
    digits.parse().ok().filter(|&number| number < u32::MAX)
}

fn own_number(field: &Field) -> Option<u32> {
    number_in(&field.name)
        .filter(|_| field.kind == Kind::Number && field.notation == Notation::Plain)
}

/// The numbers with that of `next`, if it is the numbered field that follows them.
fn extended(numbers: Range<u32>, next: &Field) -> Option<Range<u32>> {
    (own_number(next) == Some(numbers.end)).then(|| numbers.start..numbers.end + 1)
}

impl Deref for Fields {
    type Target = Vec<Field>;

    #[inline]
    fn deref(&self) -> &Vec<Field> {
        self.written.get_or_init(|| self.numbers.clone().unwrap_or(0..0).map(field).collect())
    }
}

impl DerefMut for Fields {
    fn deref_mut(&mut self) -> &mut Vec<Field> {
        // They must be written out while the numbers are still there.
        let _: &Vec<Field> = self;
        self.numbers = None;
        Arc::make_mut(&mut self.written).get_mut().expect("they are written out")
    }
}

impl From<Vec<Field>> for Fields {
    fn from(fields: Vec<Field>) -> Self {
        Self { numbers: None, written: Arc::new(fields.into()) }
    }
}

/// Fields that turn out to be numbered are not kept.
impl FromIterator<Field> for Fields {
    fn from_iter<I: IntoIterator<Item = Field>>(fields: I) -> Self {
        let mut fields = fields.into_iter().peekable();
        let first = fields.peek().and_then(own_number).unwrap_or(0);
        let mut numbers = first..first;
        while let Some(longer) = fields.peek().and_then(|next| extended(numbers.clone(), next)) {
            numbers = longer;
            fields.next();
        }
        match fields.peek() {
            None => Self::numbered(numbers),
            Some(_) => numbers.map(field).chain(fields).collect::<Vec<_>>().into(),
        }
    }
}

impl IntoIterator for Fields {
    type Item = Field;
    type IntoIter = std::vec::IntoIter<Field>;

    fn into_iter(mut self) -> Self::IntoIter {
        std::mem::take(&mut *self).into_iter()
    }
}

impl<'a> IntoIterator for &'a Fields {
    type Item = &'a Field;
    type IntoIter = std::slice::Iter<'a, Field>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

#[cfg(feature = "rayon")]
impl<'a> rayon::iter::IntoParallelIterator for &'a Fields {
    type Item = &'a Field;
    type Iter = rayon::slice::Iter<'a, Field>;

    fn into_par_iter(self) -> Self::Iter {
        self.as_slice().into_par_iter()
    }
}

impl PartialEq for Fields {
    fn eq(&self, other: &Self) -> bool {
        match self.numbers.is_some() || other.numbers.is_some() {
            true => (self.is_empty() && other.is_empty()) || self.numbering() == other.numbering(),
            false => **self == **other,
        }
    }
}

impl Eq for Fields {}

impl std::fmt::Debug for Fields {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.deref().fmt(formatter)
    }
}

/// As a list.
impl Serialize for Fields {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        self.deref().serialize(out)
    }
}

impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Vec::deserialize(input).map(Self::from)
    }
}
