// A node's rows lie together in one of the two halves of `order`, and its children's in the same places of
// the other half. The kernel declares that, and `jobs` that each have a `first_tile` and a `span`.

struct Span { start: u32, len: u32, half: u32 }

fn row_at(half: u32, position: u32) -> u32 {
    // The root's rows need no list.
    if half == NONE { return position; }
    return order[half * args.rows + position];
}

fn other_half(half: u32) -> u32 { return u32(half == 0u); }

fn job_of(tile: u32) -> u32 {
    var first = 0u;
    var end = arrayLength(&jobs);
    while end - first > 1u {
        let middle = (first + end) / 2u;
        if jobs[middle].first_tile <= tile { first = middle; } else { end = middle; }
    }
    return first;
}
