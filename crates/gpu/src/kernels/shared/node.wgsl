// A node that is searched.
struct Node {
    grad: i64, hess: i64, count: i64, low: Float, high: Float, draws: u64,
    slot: u32,
    // Whether its score has the form of `Candidate`'s that takes one division.
    is_plain: u32,
    // The first word of a bit for each numeric feature that it may use, or `NONE` for all.
    flags: u32,
}

// Its best numeric feature, by position among those.
struct Winner { score: u64, feature: u32 }

struct Feature { first_cell: u32, bins: u32, number: u32, monotone: i32 }
