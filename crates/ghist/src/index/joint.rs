//! A second copy of a slab's records, in which features with few values share a byte.
//!
//! A shared byte holds its features' bins as the digits of one number. A sweep then makes one addition
//! for all of them, and takes each feature's sums as the margins of the table that it has filled.

use std::cmp::Reverse;
use std::ops::Range;

use exact::{simd_level, vectorised};
use rayon::prelude::*;

use super::dense::{Bins, Records};
use super::{Access, BinRecords, Pager};
use crate::Slab;

/// With fewer rows, no node repays taking the margins.
const MIN_ROWS: usize = 1 << 11;
/// Of two features that share a byte, one has at most 16 bins besides the missing one.
const MOST_BINS: usize = 17;
/// The copy must save one addition in this many.
const LEAST_SAVING: usize = 6;

/// One feature within a byte.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Digit {
    /// The feature's position in the schema.
    pub feature: usize,
    /// The number of its bins, from the lowest to the highest that a row is in.
    pub values: usize,
    /// The cell of the lowest, within the slab.
    pub first_cell: usize,
    /// The distance between the cells of its bins.
    pub stride: usize,
}

/// One word of the records. Its table is arranged as a [`Panel`](crate::Panel) is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct JointPanel {
    /// Its cells within the tables of all words.
    pub cells: Range<usize>,
    /// The cells per value of a byte, 4 or 8.
    pub stride: usize,
    /// Each byte's digits, the most significant first.
    pub lanes: Vec<Vec<Digit>>,
}

/// Records of a slab with fewer bytes than it has features.
#[derive(Debug)]
pub struct JointRecords {
    records: Records,
    panels: Vec<JointPanel>,
    plain: usize,
    values: usize,
}

/// A feature that is to become a digit.
#[derive(Clone, Copy)]
struct Member<'a> {
    digit: Digit,
    lowest: u8,
    bins: &'a [u8],
}

impl JointRecords {
    /// `None` unless the slab's `columns` are bytes, and enough of them have few values.
    pub(super) fn new(slab: &Slab, columns: &[Vec<Bins>], rows: usize) -> Option<Self> {
        let fewest_bins =
            slab.panels.iter().flat_map(|panel| &panel.lanes).map(|l| l.bins).min()?;
        if rows < MIN_ROWS || fewest_bins > MOST_BINS {
            return None;
        }
        let mut members = members(slab, columns)?;
        let is_tall = |lanes: &&Vec<Member<'_>>| lanes.iter().all(|it| it.digit.values > 128);
        let plain = members.iter().take_while(is_tall).count();
        let rest: Vec<_> = members.split_off(plain).concat();
        let (features, lanes) = (rest.len(), share_bytes(rest));
        if (features - lanes.len()) * LEAST_SAVING < 8 * plain + features {
            return None;
        }

        let mut panels = Vec::new();
        for (panel, lanes) in slab.panels.iter().zip(&members) {
            let lanes = lanes.iter().map(|member| vec![member.digit]).collect();
            panels.push(JointPanel { cells: panel.cells.clone(), stride: panel.stride, lanes });
        }
        for lanes in lanes.chunks(8) {
            let start = panels.last().map_or(0, |panel| panel.cells.end);
            let stride = lanes.len().next_multiple_of(4);
            let height = lanes.iter().map(|lane| values(lane)).max().unwrap_or(0);
            let lanes = lanes.iter().map(|lane| lane.iter().map(|it| it.digit).collect()).collect();
            panels.push(JointPanel { cells: start..start + stride * height, stride, lanes });
        }
        let bytes: Vec<_> = lanes.par_iter().map(|lane| shared_bytes(lane, rows)).collect();
        let words: Vec<_> =
            columns[..plain].iter().map(Vec::as_slice).chain(bytes.chunks(8)).collect();
        let values = lanes.iter().map(|lane| values(lane)).sum();
        Some(Self { records: Records::interleave(&words, rows), panels, plain, values })
    }

    /// The records, with lane `l` in bits `8l..8l + 8`.
    pub fn records(&self) -> BinRecords<'_> {
        self.records.view()
    }

    /// One for each word.
    pub fn panels(&self) -> &[JointPanel] {
        &self.panels
    }

    /// The first so many panels are the slab's own, whose bytes are bins.
    pub fn plain_panels(&self) -> usize {
        self.plain
    }

    /// How many values the bytes of the other panels have, in all.
    pub fn values(&self) -> usize {
        self.values
    }

    pub(super) fn page(&mut self, access: Access, pager: &mut impl Pager) {
        self.records.page(access, pager);
    }
}

/// Per panel, per lane.
fn members<'a>(slab: &Slab, columns: &'a [Vec<Bins>]) -> Option<Vec<Vec<Member<'a>>>> {
    let of_panel = |(panel, columns): (&crate::Panel, &'a Vec<Bins>)| {
        let member = |(i, column): (usize, &'a Bins)| {
            let Bins::Bytes(bins) = column else { return None };
            let (lowest, highest) = vectorised!(simd_level(), {
                bins.iter().fold((u8::MAX, 0), |(low, high), &bin| (low.min(bin), high.max(bin)))
            });
            let digit = Digit {
                feature: panel.lanes[i].feature,
                values: usize::from(highest - lowest) + 1,
                first_cell: panel.cells.start + usize::from(lowest) * panel.stride + i,
                stride: panel.stride,
            };
            Some(Member { digit, lowest, bins })
        };
        columns.par_iter().enumerate().map(member).collect()
    };
    slab.panels.iter().zip(columns).map(of_panel).collect()
}

/// Puts each feature, the tallest first, into the first byte that has room for it.
fn share_bytes(mut members: Vec<Member<'_>>) -> Vec<Vec<Member<'_>>> {
    members.sort_by_key(|member| Reverse(member.digit.values));
    let mut lanes: Vec<Vec<Member<'_>>> = Vec::new();
    for member in members {
        match lanes.iter_mut().find(|lane| values(lane) * member.digit.values <= 256) {
            Some(lane) => lane.push(member),
            None => lanes.push(vec![member]),
        }
    }
    lanes
}

fn values(lane: &[Member<'_>]) -> usize {
    lane.iter().map(|member| member.digit.values).product()
}

fn shared_bytes(lane: &[Member<'_>], rows: usize) -> Bins {
    let mut bytes = vec![0u8; rows];
    for &Member { digit, lowest, bins } in lane {
        // A base of 256 wraps to 0, and only ever multiplies 0.
        let base = digit.values as u8;
        vectorised!(simd_level(), {
            for (byte, bin) in bytes.iter_mut().zip(bins) {
                *byte = byte.wrapping_mul(base).wrapping_add(bin.wrapping_sub(lowest));
            }
        });
    }
    Bins::Bytes(bytes)
}
