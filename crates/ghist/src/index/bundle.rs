//! Bundles: sparse features that never share a row, stored together in one dense byte.
//!
//! A dense byte is about three times as fast to sum as a sparse entry, so one-hot columns gain most.
//! A bundle is storage only. It is found per index, loses nothing, and never shows in a histogram.

/// A feature joins one of this many recent bundles or starts a new one, which bounds the search.
const OPEN_BUNDLES: usize = 64;
/// A bundle is kept if at least one row in this many uses it.
const MIN_FILL_RATIO: usize = 3;
const LANES: usize = 8;

/// Up to eight bundles, a byte each.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BundlePlane {
    /// One word per row, with bundle `l` in bits `8l..8l + 8`. Byte 0 means that the row has none of the
    /// bundle's features.
    pub words: Vec<u64>,
    /// For each bundle, the slab cell that each byte from 1 up stands for.
    pub cells: Vec<Vec<u32>>,
}

impl BundlePlane {
    /// The slab cells that a row adds to.
    pub fn cells_of(&self, row: usize) -> impl Iterator<Item = u32> {
        let bytes = self.words[row].to_le_bytes();
        self.cells
            .iter()
            .zip(bytes)
            .filter_map(|(cells, byte)| Some(cells[usize::from(byte.checked_sub(1)?)]))
    }
}

/// A sparse feature's entries.
pub(super) struct Member<'a> {
    pub rows: &'a [u32],
    pub bins: &'a [u16],
    /// The slab cell of each of its bins.
    pub cells: std::iter::StepBy<std::ops::Range<u32>>,
}

/// A bundle that is still taking members.
struct BundleDraft<'a> {
    members: Vec<&'a Member<'a>>,
    /// One bit per row that a member has.
    taken: Vec<u64>,
    entries: usize,
    bytes: usize,
}

impl<'a> BundleDraft<'a> {
    fn admits(&self, member: &Member<'_>, bytes: usize) -> bool {
        let is_free = |&row: &u32| self.taken[row as usize / 64] >> (row % 64) & 1 == 0;
        self.bytes + bytes <= usize::from(u8::MAX) && member.rows.iter().all(is_free)
    }

    fn add(&mut self, member: &'a Member<'a>, bytes: usize) {
        member.rows.iter().for_each(|&row| self.taken[row as usize / 64] |= 1 << (row % 64));
        self.members.push(member);
        self.entries += member.rows.len();
        self.bytes += bytes;
    }
}

/// The bins that a feature's entries use, ascending.
fn used_bins(member: &Member<'_>) -> Vec<u16> {
    let mut used = vec![false; member.cells.len()];
    member.bins.iter().for_each(|&bin| used[usize::from(bin)] = true);
    (0..=u16::MAX).zip(used).filter(|&(_, used)| used).map(|(bin, _)| bin).collect()
}

/// Bundles what is worth it. `members` come in feature order, where one-hot groups are adjacent.
pub(super) fn bundle(members: &[Member<'_>], rows: usize) -> Vec<BundlePlane> {
    let (mut open, mut kept) = (Vec::<BundleDraft<'_>>::new(), Vec::new());
    let worthy = |draft: &BundleDraft<'_>| draft.entries * MIN_FILL_RATIO >= rows;
    for member in members.iter().filter(|member| !member.rows.is_empty()) {
        let bytes = used_bins(member).len();
        if let Some(draft) = open.iter_mut().rev().find(|draft| draft.admits(member, bytes)) {
            draft.add(member, bytes);
        } else if bytes <= usize::from(u8::MAX) {
            if open.len() == OPEN_BUNDLES {
                kept.extend(Some(open.remove(0)).filter(worthy).map(|draft| draft.members));
            }
            let mut draft = BundleDraft {
                members: Vec::new(),
                taken: vec![0; rows.div_ceil(64)],
                entries: 0,
                bytes: 0,
            };
            draft.add(member, bytes);
            open.push(draft);
        }
    }
    kept.extend(open.into_iter().filter(worthy).map(|draft| draft.members));
    kept.chunks(LANES).map(|bundles| plane(bundles, rows)).collect()
}

fn plane(bundles: &[Vec<&Member<'_>>], rows: usize) -> BundlePlane {
    let mut plane = BundlePlane { words: vec![0; rows], cells: vec![Vec::new(); bundles.len()] };
    for (lane, (members, cells)) in bundles.iter().zip(&mut plane.cells).enumerate() {
        for member in members {
            let used = used_bins(member);
            for (&row, bin) in member.rows.iter().zip(member.bins) {
                let byte = cells.len() + used.partition_point(|used| used <= bin);
                plane.words[row as usize] |= (byte as u64) << (8 * lane);
            }
            cells.extend(used.iter().filter_map(|&bin| member.cells.clone().nth(bin.into())));
        }
    }
    plane
}
