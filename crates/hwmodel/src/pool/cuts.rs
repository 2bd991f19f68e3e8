//! Shrinking the loops of a kernel that runs out of registers.

use serde::Serialize;

use super::{Loops, Plan};
use crate::arith::smallest_factor;

named_enum! {
    /// Why there are no more cuts.
    CutEnd, "end of cuts" {
        /// Nothing is left to cut.
        Done = "done",
        /// oneDNN's next cut would claim success and change nothing.
        Stuck = "stuck",
    }
}

/// The grids after a cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Cut {
    /// What one thread loads at a time.
    pub loops: Loops,
    /// Thread groups.
    pub kernel_grid: [i64; 3],
}

impl Plan {
    /// The grids after each cut that changes something. Every cut shrinks a loop, so this ends.
    pub fn cuts(&self) -> impl Iterator<Item = Cut> + use<> {
        let (uncut, simd) = (Cut { loops: self.loops, kernel_grid: self.kernel_grid }, self.simd);
        let next = move |last: &Cut| Some(last.cut(simd)).filter(|next| next != last);
        std::iter::successors(Some(uncut), next).skip(1)
    }
}

impl Cut {
    fn cut(mut self, simd: i64) -> Self {
        let shrink = |trips: &mut i64| {
            let factor = smallest_factor(*trips);
            *trips /= factor;
            factor
        };
        let Loops { batch, channels, window: [depth, height, width] } = &mut self.loops;
        if *depth > 1 {
            shrink(depth);
        } else if *height > 1 {
            shrink(height);
        } else if *batch > 1 {
            self.kernel_grid[1] *= shrink(batch);
        } else if *channels > simd {
            let pair = 2 * simd;
            let mut pairs = *channels / pair;
            if *channels % pair == 0 {
                self.kernel_grid[0] *= shrink(&mut pairs);
                *channels = pairs * pair;
            } else {
                self.kernel_grid[0] *= pairs;
                *channels = pair;
            }
        } else if *width > 1 {
            shrink(width);
        }
        self
    }
}
