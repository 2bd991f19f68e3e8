// Hands the rows of some nodes to their children. The left ones fill a node's places from the front and the
// right ones from the back, a tile at a time in whatever order tiles finish, which no sum depends on.

const EACH = PARTITIONED_ROWS / THREADS;

struct Args { rows: u32, record_words: u32, page: u32, pages: u32 }
struct Job { first_tile: u32, span: Span, rule: Rule }

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<storage> jobs: array<Job>;
@group(0) @binding(2) var<storage> sets: array<u32>;
@group(0) @binding(3) var<storage> records: array<u32>;
@group(0) @binding(4) var<storage, read_write> order: array<u32>;
@group(0) @binding(5) var<storage, read_write> children: array<atomic<u32>>;

// The tile's rows that go left, and in the high half those that go right.
var<workgroup> taken: atomic<u32>;
// The rows of each side that came before the tile's.
var<workgroup> before: vec2<u32>;

fn halves(word: u32) -> vec2<u32> { return vec2(word & 0xffffu, word >> 16u); }

@compute @workgroup_size(THREADS)
fn main(place: Place) {
    let split = job_of(workgroup_of(place));
    let job = jobs[split];
    let first = (workgroup_of(place) - job.first_tile) * PARTITIONED_ROWS + place.thread * EACH;
    let count = min(job.span.len - min(first, job.span.len), EACH);
    if place.thread == 0u { atomicStore(&taken, 0u); }
    workgroupBarrier();

    var lefts = 0u;
    for (var i = 0u; i < count; i++) {
        lefts |= u32(goes_left(job.rule, row_at(job.span.half, job.span.start + first + i))) << i;
    }
    var places = vec2(0u);
    if count > 0u {
        places = halves(atomicAdd(&taken, countOneBits(lefts) | ((count - countOneBits(lefts)) << 16u)));
    }
    workgroupBarrier();
    let all_taken = halves(atomicLoad(&taken));
    if place.thread == 0u {
        let at = 2u * (split * args.pages + args.page);
        before = vec2(atomicAdd(&children[at], all_taken.x), atomicAdd(&children[at + 1u], all_taken.y));
    }
    workgroupBarrier();

    places += vec2(before.x, job.span.len - before.y - all_taken.y);
    let start = other_half(job.span.half) * args.rows + job.span.start;
    for (var i = 0u; i < count; i++) {
        let is_left = extractBits(lefts, i, 1u) != 0u;
        order[start + select(places.y, places.x, is_left)] = row_at(job.span.half, job.span.start + first + i);
        places += vec2(u32(is_left), u32(!is_left));
    }
}
