//! Divides rows between training and validation.

use std::cmp::Reverse;

use exact::Draws;

/// The key of the draws that split rows. Those of training are small numbers.
const PURPOSE: u64 = u64::from_be_bytes(*b"splitrow");

/// The numbers of the rows on each side, rising.
#[derive(Debug, Default)]
pub(crate) struct Split {
    pub training: Vec<u32>,
    pub validation: Vec<u32>,
}

/// Rows in *units* that stay whole, each in a *stratum* that is spread evenly.
pub(crate) struct Units {
    of_row: Vec<u32>,
    /// Every unit with its stratum, by stratum and then at random.
    shuffled: Vec<(u32, u32)>,
    stratified: bool,
}

impl Units {
    /// One unit per group, or else per row, with one stratum per class. Groups are numbered from 0.
    pub fn new(rows: usize, groups: Option<&[u32]>, classes: Option<&[f64]>, seed: u64) -> Self {
        let classes = classes.filter(|_| groups.is_none());
        let of_row = groups.map_or_else(|| (0..rows as u32).collect(), <[u32]>::to_vec);
        let count = of_row.iter().max().map_or(0, |last| last + 1);
        let stratum = |unit: u32| classes.map_or(0, |classes| classes[unit as usize] as u32);
        let mut shuffled: Vec<_> = (0..count).map(|unit| (stratum(unit), unit)).collect();
        let draws = Draws::new(seed).key(PURPOSE);
        shuffled.sort_unstable_by_key(|&(stratum, unit)| (stratum, draws.bits(unit.into())));
        Self { of_row, shuffled, stratified: classes.is_some() }
    }

    /// Holds out a share of each stratum, but never its last unit.
    pub fn holdout(&self, share: f64) -> Split {
        let mut held = vec![false; self.shuffled.len()];
        let (mut seen, mut taken) = (0, 0);
        for stratum in self.strata() {
            // Rounding the running total keeps many small strata from all rounding the same way.
            seen += stratum.len();
            let due = ((seen as f64 * share).round() as usize).saturating_sub(taken);
            let count =
                due.min(stratum.len() - 1).min((stratum.len() as f64 * share).ceil() as usize);
            stratum[..count].iter().for_each(|&(_, unit)| held[unit as usize] = true);
            taken += count;
        }
        self.split(|unit| Some(held[unit]))
    }

    /// Folds of nearly equal size. The only row of a class is never validated on.
    pub fn folds(&self, count: usize) -> Vec<Split> {
        let sizes = self.sizes();
        let mut units: Vec<usize> = (self.strata())
            .filter(|stratum| stratum.len() > 1 || !self.stratified)
            .flat_map(|stratum| stratum.iter().map(|&(_, unit)| unit as usize))
            .collect();
        units.sort_by_key(|&unit| Reverse(sizes[unit]));
        let (mut fold_of, mut filled) = (vec![None; sizes.len()], vec![0; count]);
        for unit in units {
            let emptiest = (0..count).min_by_key(|&fold| filled[fold]).unwrap_or(0);
            fold_of[unit] = Some(emptiest);
            filled[emptiest] += sizes[unit];
        }
        (0..count).map(|fold| self.split(|unit| Some(fold_of[unit] == Some(fold)))).collect()
    }

    /// Cuts time into `count + 1` periods, and validates on each but the first after training on those
    /// before it. A unit has the time of its last row, and equal times share a period.
    pub fn periods(&self, times: &[f64], count: usize) -> Vec<Split> {
        let mut of_unit = vec![f64::NEG_INFINITY; self.shuffled.len()];
        for (&unit, &time) in self.of_row.iter().zip(times) {
            of_unit[unit as usize] = of_unit[unit as usize].max(time);
        }
        let mut sorted: Vec<f64> = self.of_row.iter().map(|&unit| of_unit[unit as usize]).collect();
        sorted.sort_unstable_by(f64::total_cmp);
        let period = |&time: &f64| {
            sorted.partition_point(|&other| other < time) * (count + 1) / sorted.len()
        };
        let periods: Vec<usize> = of_unit.iter().map(period).collect();
        let fold =
            |last| self.split(|unit| (periods[unit] <= last).then_some(periods[unit] == last));
        (1..=count).map(fold).collect()
    }

    fn strata(&self) -> impl Iterator<Item = &[(u32, u32)]> {
        self.shuffled.chunk_by(|a, b| a.0 == b.0)
    }

    fn sizes(&self) -> Vec<usize> {
        let mut sizes = vec![0; self.shuffled.len()];
        self.of_row.iter().for_each(|&unit| sizes[unit as usize] += 1);
        sizes
    }

    /// `validates` gives `None` for a unit that is on neither side.
    fn split(&self, validates: impl Fn(usize) -> Option<bool>) -> Split {
        let mut split = Split::default();
        for (row, &unit) in (0..).zip(&self.of_row) {
            match validates(unit as usize) {
                Some(true) => split.validation.push(row),
                Some(false) => split.training.push(row),
                None => {}
            }
        }
        split
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 60 rows of class 0, 30 of class 1, and one of class 2.
    fn classes() -> Vec<f64> {
        (0..90).map(|row| f64::from(row % 3 == 0)).chain([2.0]).collect()
    }

    fn per_class(rows: &[u32]) -> [usize; 3] {
        let classes = classes();
        [0.0, 1.0, 2.0]
            .map(|class| rows.iter().filter(|&&row| classes[row as usize] == class).count())
    }

    #[test]
    fn classes_are_spread_evenly_and_a_lone_row_stays_in_training() {
        let units = |seed| Units::new(91, None, Some(&classes()), seed);
        assert_eq!(per_class(&units(0).holdout(0.2).validation), [12, 6, 0]);
        assert_eq!(per_class(&units(0).holdout(0.999).training), [1, 1, 1]);
        assert_ne!(units(0).holdout(0.2).validation, units(1).holdout(0.2).validation);
        for fold in units(0).folds(3) {
            assert_eq!(
                [per_class(&fold.training), per_class(&fold.validation)],
                [[40, 20, 1], [20, 10, 0]]
            );
        }
    }

    #[test]
    fn groups_stay_whole_and_every_row_is_validated_once() {
        let groups: Vec<u32> = (0..100).map(|row| row * row % 7 + row % 3).collect();
        let units = Units::new(100, Some(&groups), None, 5);
        let mut splits = units.folds(3);
        let mut validated: Vec<u32> =
            splits.iter().flat_map(|fold| fold.validation.clone()).collect();
        validated.sort_unstable();
        assert!(validated.into_iter().eq(0..100));
        splits.push(units.holdout(0.3));
        for Split { training, validation } in splits {
            assert!(!validation.is_empty());
            let group = |row: &u32| groups[*row as usize];
            assert!(
                validation.iter().all(|row| !training.iter().map(group).any(|g| g == group(row)))
            );
        }
    }

    #[test]
    fn time_folds_train_only_on_the_past() {
        let folds = Units::new(6, None, None, 0).periods(&[9.0, 1.0, 2.0, 2.0, 3.0, 8.0], 2);
        let rows: Vec<_> =
            folds.iter().map(|fold| (&fold.training[..], &fold.validation[..])).collect();
        assert_eq!(rows, [(&[1, 2, 3][..], &[4][..]), (&[1, 2, 3, 4], &[0, 5])]);
    }
}
