//! The table of tuned blockings, which oneDNN consults before its cost model.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::str::FromStr;

use super::{Space, Timing, TunedBlocking};
use crate::Error;
use crate::descriptor::word_lines;

/// Blockings that were found by timing. It parses from lines, or from oneDNN's
/// `lookup_table_data.cpp`, and displays as the lines that oneDNN loads.
///
/// ```
/// use hwmodel::conv::{LookupTable, Space};
///
/// let table: LookupTable = "xe2 dpas fwd x8:x8:any mb1 ic64iw64oc64ow64kw1pw0 \
///                           simd=16 l=x T=ow2 i=ic64oc32ow16".parse()?;
/// let layer = "mb8ic64ih8oc64kh1".parse()?;
/// let space = Space::new("arc-b580".parse()?, &layer, "fwd".parse()?, "u8s8f32".parse()?)?;
/// assert_eq!(table.find(&space).unwrap().blocking.to_string(), "l=x T=ow2 i=ic64oc32ow16");
/// # Ok::<(), hwmodel::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LookupTable(BTreeMap<String, TunedBlocking>);

impl LookupTable {
    /// The entries, in the order of their lines.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = &TunedBlocking> {
        self.0.values()
    }

    /// Adds an entry, and returns the one with the same key that it replaces.
    pub fn insert(&mut self, entry: TunedBlocking) -> Option<TunedBlocking> {
        self.0.insert(entry.key(), entry)
    }

    /// The entry for a space. One for the device's product line wins, and then the one with the
    /// largest batch that is not above the space's. oneDNN uses it only if it passes
    /// [`Space::check_for_lookup`].
    pub fn find(&self, space: &Space) -> Option<&TunedBlocking> {
        let applicable = self.entries().filter(|entry| entry.applies(space));
        applicable.max_by_key(|entry| (entry.line.is_some(), entry.problem.batch()))
    }

    /// For each layer, the fastest blocking that oneDNN would take from a table. The warnings name
    /// what was passed over.
    pub fn of_fastest(timings: &[Timing]) -> Result<(Self, Vec<String>), Error> {
        let (mut places, mut layers) = (HashMap::new(), Vec::<Vec<&Timing>>::new());
        for timing in timings {
            let place = *places.entry(timing.space).or_insert(layers.len());
            layers.resize_with(layers.len().max(place + 1), Vec::new);
            layers[place].push(timing);
        }
        let (mut table, mut warnings) = (Self::default(), Vec::new());
        for mut layer in layers {
            layer.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
            let Timing { space, config, seconds } = layer[0];
            let check = |timing: &Timing| space.check_for_lookup(&timing.config.blocking);
            let chosen = layer.iter().find(|timing| check(timing).is_ok());
            if let Err(reason) = check(layer[0]) {
                let instead = chosen.map_or("the layer gets no entry".into(), |chosen| {
                    format!("the entry is {:.1}% slower", 100.0 * (chosen.seconds / seconds - 1.0))
                });
                let (problem, fastest) = (space.problem(), config.blocking);
                warnings.push(format!(
                    "{problem}: oneDNN would ignore the fastest, `{fastest}` ({reason}); {instead}"
                ));
            }
            if let Some(chosen) = chosen {
                warnings.extend(table.insert_first(TunedBlocking::new(space, chosen.config)?));
            }
        }
        Ok((table, warnings))
    }

    /// Adds an entry unless its key is taken. Keys leave out much, such as whether the type is `f16`
    /// or `bf16`, so this warns if another blocking is lost.
    pub fn insert_first(&mut self, entry: TunedBlocking) -> Option<String> {
        let kept = self.0.entry(entry.key()).or_insert_with(|| entry.clone());
        (*kept != entry).then(|| format!("left out `{entry}`: an earlier entry has the same key"))
    }
}

impl FromStr for LookupTable {
    type Err = Error;

    /// `#` starts a comment. Of entries with the same key, the last counts.
    fn from_str(text: &str) -> Result<Self, Error> {
        let is_source = text.contains("get_lookup_table_entries");
        let mut table = Self::default();
        for (number, words) in word_lines(text) {
            let line = Vec::from_iter(words).join(" ");
            let entry = match line.strip_prefix('"').and_then(|rest| rest.split_once('"')) {
                Some((quoted, _)) => quoted,
                None if is_source => "",
                None => &line,
            };
            if !entry.is_empty() {
                table.insert(entry.parse().map_err(|error: Error| error.on_line(number))?);
            }
        }
        Ok(table)
    }
}

impl fmt::Display for LookupTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.entries().try_for_each(|entry| writeln!(f, "{entry}"))
    }
}
