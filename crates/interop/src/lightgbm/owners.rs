//! Works out which columns a file's lists of categories are for.
//!
//! There is a list for each column that had pandas' categorical type, in order and without a name.
//! LightGBM may have split such a column as a number, and may have split others by category. What
//! tells them apart is the range of values that the file records for each column.

use crate::import::ImportProblem;

/// The most pairs of a list and a column to weigh.
const MAX_PAIRS: usize = 1 << 24;

/// What a file tells of a column's values in training.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Range {
    /// Split by category, with codes below this.
    Codes(u32),
    /// Split as a number, but whole and from `least` to `most`.
    Whole { least: u32, most: u32 },
    /// Nothing, since LightGBM found the column useless.
    Unknown { is_declared: bool },
    /// Numbers that are no codes.
    Other,
}

impl Range {
    /// Whether the values run through a list of this length, unless they cannot be its codes at all.
    pub fn fills(self, length: usize) -> Option<bool> {
        match self {
            // LightGBM leaves out the codes of rare categories.
            Self::Codes(count) => {
                length.checked_sub(count as usize).map(|left_out| left_out <= 1 + length / 10)
            }
            Self::Whole { least, most } => {
                ((most as usize) < length).then_some(least == 0 && most as usize + 1 == length)
            }
            Self::Unknown { is_declared } => Some(is_declared || length < 2),
            Self::Other => None,
        }
    }

    pub fn is_categorical(self) -> bool {
        matches!(self, Self::Codes(_) | Self::Unknown { is_declared: true })
    }
}

/// For each list of these `lengths`, the columns that have it in any of the likeliest assignments:
/// those in which most lists are filled, and then most go to categorical columns. `None` if the lists
/// do not fit at all.
pub(super) fn likeliest(
    lengths: &[usize],
    ranges: &[Range],
) -> Result<Option<Vec<Vec<usize>>>, ImportProblem> {
    let columns: Vec<_> = (0..ranges.len()).filter(|&c| ranges[c] != Range::Other).collect();
    let lists = lengths.len();
    // List `i` can only go to one of this many columns, from the `i`th on.
    let Some(choices) = (columns.len() + 1).checked_sub(lists).filter(|&count| count > 0) else {
        return Ok(None);
    };
    if lists.saturating_mul(choices) > MAX_PAIRS {
        return Err(ImportProblem::Unsupported(format!(
            "it has too many columns for {lists} lists"
        )));
    }
    let merit = |list: usize, choice: usize| {
        let range = ranges[columns[list + choice]];
        let fills = range.fills(lengths[list])?;
        Some(u64::from(fills) * (lists as u64 + 1) + u64::from(range.is_categorical()))
    };
    let before = best_leads(lists, choices, merit);
    let after =
        best_leads(lists, choices, |list, choice| merit(lists - 1 - list, choices - 1 - choice));
    let total = |list: usize, choice: usize| {
        let at = list * choices + choice;
        Some(before[at]? + merit(list, choice)? + after[after.len() - 1 - at]?)
    };
    let Some(best) = (0..choices).filter_map(|choice| total(0, choice)).max() else {
        return Ok(None);
    };
    let owners = |list| {
        let chosen = (0..choices).filter(|&choice| total(list, choice) == Some(best));
        chosen.map(|choice| columns[list + choice]).collect()
    };
    Ok(Some((0..lists).map(owners).collect()))
}

/// For each list and choice, the most merit that the lists before it can have.
fn best_leads(
    lists: usize,
    choices: usize,
    merit: impl Fn(usize, usize) -> Option<u64>,
) -> Vec<Option<u64>> {
    let mut leads = vec![Some(0); choices];
    for list in 0..lists - 1 {
        let mut best = None;
        for choice in 0..choices {
            let both = leads[list * choices + choice].zip(merit(list, choice));
            best = best.max(both.map(|(lead, own)| lead + own));
            leads.push(best);
        }
    }
    leads
}
