//! Sweeps over bytes that several features share, and the margins that give each feature its sums.

use ghist::{BinRecords, Digit, JointPanel, JointRecords, PerFeature};

use super::dense::PanelLanes;
use super::plane::LaneSet;
use crate::Sums;

/// Taking the margins costs about as much as this many additions for each value of a byte.
const ADDITIONS_PER_VALUE: usize = 2;

/// The lanes to sum, and the first cell of each panel.
pub(super) fn plan(
    joint: &JointRecords,
    wanted: Option<&PerFeature<bool>>,
) -> [PanelLanes; BinRecords::MAX_WIDTH] {
    PanelLanes::of_each(joint.panels(), |panel| {
        let is_wanted = |digit: &Digit| wanted.is_none_or(|all| all[digit.feature]);
        let lanes = LaneSet::of_bytes(panel.lanes.len(), |i| panel.lanes[i].iter().any(is_wanted));
        PanelLanes { lanes, first_cell: panel.cells.start }
    })
}

/// Whether so many rows repay the margins, if each saves so many additions.
pub(super) fn pays(joint: &JointRecords, rows: usize, saved: usize) -> bool {
    rows * saved > ADDITIONS_PER_VALUE * joint.values()
}

/// Overwrites a slab's cells with the margins of the joint `table`.
pub(super) fn take_margins<S: Sums>(joint: &JointRecords, table: &[S], out: &mut [S]) {
    let (plain, shared) = joint.panels().split_at(joint.plain_panels());
    let copied = plain.last().map_or(0, |panel| panel.cells.end);
    out[..copied].copy_from_slice(&table[..copied]);
    bytemuck::fill_zeroes(&mut out[copied..]);
    let mut rests = [[S::default(); 256]; 2];
    for JointPanel { cells, stride, lanes, .. } in shared {
        for (lane, digits) in lanes.iter().enumerate() {
            let [rest, next] = &mut rests;
            let (mut rest, mut next) = (&mut rest[..], &mut next[..]);
            let mut len = digits[1..].iter().map(|digit| digit.values).product();
            fold(&table[cells.start + lane..], *stride, &digits[0], &mut rest[..len], out);
            for digit in &digits[1..] {
                len /= digit.values;
                fold(rest, 1, digit, &mut next[..len], out);
                (rest, next) = (next, rest);
            }
        }
    }
}

/// Sums a table with a row for each value of `digit`: its rows into `out`, and its columns into `rest`.
#[inline(always)]
fn fold<S: Sums>(table: &[S], step: usize, digit: &Digit, rest: &mut [S], out: &mut [S]) {
    rest.fill(S::default());
    let mut at = 0;
    for value in 0..digit.values {
        let mut sum = S::default();
        for rest in &mut *rest {
            let cell = table[at];
            (sum, *rest, at) = (sum + cell, *rest + cell, at + step);
        }
        out[digit.first_cell + value * digit.stride] = sum;
    }
}
