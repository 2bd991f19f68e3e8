//! Holding out whole layers. Blockings of one layer are so alike that a split by rows would flatter.

use std::collections::BTreeSet;

use exact::Draws;
use hwmodel::conv::Dim::*;

use super::Measurement;

pub(super) struct Holdout<'a> {
    pub kept: Vec<&'a Measurement>,
    pub held: Vec<&'a Measurement>,
    pub layers: usize,
    pub held_layers: usize,
}

/// What makes a layer, whatever the batch, device, types and pass. A pass has either the input's
/// axes or the output's, and 1 for the others.
fn layer(sample: &Measurement) -> [u32; 9] {
    let size = |dim| sample.analysis.kernel.shape.size(dim);
    let [groups, inputs, outputs, kd, kh, kw] = [G, Ic, Oc, Kd, Kh, Kw].map(size);
    let [d, h, w] = [(Id, Od), (Ih, Oh), (Iw, Ow)].map(|(i, o)| size(i).max(size(o)));
    [groups, inputs, outputs, kd, kh, kw, d, h, w]
}

/// Unless `share` is 0 or there is one layer, each side gets at least one.
pub(super) fn split<'a>(samples: &[&'a Measurement], share: f64, seed: u64) -> Holdout<'a> {
    let layers: BTreeSet<_> = samples.iter().map(|sample| layer(sample)).collect();
    let wanted = (share * layers.len() as f64).round() as usize;
    let held_layers = wanted.max(usize::from(share > 0.0)).min(layers.len() - 1);
    let mut shuffled: Vec<_> = (0..).zip(&layers).collect();
    shuffled.sort_by_key(|&(number, _)| Draws::new(seed).bits(number));
    let chosen: BTreeSet<_> = shuffled[..held_layers].iter().map(|(_, layer)| **layer).collect();
    let (held, kept) = samples.iter().partition(|sample| chosen.contains(&layer(sample)));
    Holdout { kept, held, layers: layers.len(), held_layers }
}
