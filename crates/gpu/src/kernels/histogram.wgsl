// Sums histograms. A workgroup takes one limb of a tile of a node's rows, for one group of features. It adds
// into its own memory, where the tile's sums fit 32 bits, and then carries them over to the histogram.

struct Args {
    rows: u32, record_words: u32, page: u32, pages: u32, cells: u32, limbs: u32, counts_rows: u32, groups: u32,
}
// One `side` of the split of the node in `span` is summed into a `slot`.
struct Job { first_tile: u32, span: Span, split: u32, side: u32, slot: u32 }
struct Group { first_word: u32, words: u32, bits: u32, first_cell: u32, cells: u32 }
struct Work { first_cell: u32, shift: u32, is_local: bool, counts: bool }

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(2) var<storage> jobs: array<Job>;
@group(0) @binding(3) var<storage> children: array<vec2<u32>>;
@group(0) @binding(4) var<storage> groups: array<Group>;
@group(0) @binding(5) var<storage> first_cells: array<vec4<u32>>;
@group(0) @binding(6) var<storage> records: array<u32>;
@group(0) @binding(7) var<storage> order: array<u32>;
@group(0) @binding(8) var<storage> limbs: array<vec2<i32>>;

// The gradients of all cells, then their Hessians, then their counts.
var<workgroup> local_sums: array<atomic<i32>, 3u * GROUP_CELLS>;

var<private> work: Work;

fn span_of(job: Job) -> Span {
    if job.side == WHOLE { return job.span; }
    let left = children[job.split * args.pages + args.page].x;
    let half = other_half(job.span.half);
    if job.side == LEFT || (job.side == SMALLER && left_is_smaller(job.split)) {
        return Span(job.span.start, left, half);
    }
    return Span(job.span.start + left, job.span.len - left, half);
}

fn add_to_histogram(cell: u32, value: vec2<i32>, count: i32) {
    let at = 5u * (work.first_cell + cell);
    if value.x != 0 { add_sum(at, i64(value.x) << work.shift); }
    if value.y != 0 { add_sum(at + 2u, i64(value.y) << work.shift); }
    if count != 0 { atomicAdd(&sums[at + 4u], u32(count)); }
}

fn add_row(first_cell: u32, bin: u32, value: vec2<i32>) {
    if first_cell == NONE { return; }
    let cell = first_cell + bin;
    if !work.is_local {
        add_to_histogram(cell, value, i32(work.counts));
        return;
    }
    atomicAdd(&local_sums[cell], value.x);
    atomicAdd(&local_sums[GROUP_CELLS + cell], value.y);
    if work.counts { atomicAdd(&local_sums[2u * GROUP_CELLS + cell], 1); }
}

@compute @workgroup_size(THREADS)
fn main(place: Place) {
    // Neighbours read the same rows, and so share them in cache.
    let group = groups[workgroup_of(place) % args.groups];
    let limb = workgroup_of(place) / args.groups % args.limbs;
    let tile = workgroup_of(place) / args.groups / args.limbs;
    let job = jobs[job_of(tile)];
    let span = span_of(job);
    let first = min((tile - job.first_tile) * HISTOGRAM_ROWS, span.len);
    let end = min(first + HISTOGRAM_ROWS, span.len);

    // Clearing and carrying over does not pay for a few rows.
    let is_local = group.cells <= GROUP_CELLS && end - first > THREADS;
    let counts = args.counts_rows != 0u && limb == 0u;
    work = Work(job.slot * args.cells + group.first_cell, LIMB_BITS * limb, is_local, counts);
    let local_cells = select(0u, group.cells, is_local);
    for (var cell = place.thread; cell < local_cells; cell += THREADS) {
        atomicStore(&local_sums[cell], 0);
        atomicStore(&local_sums[GROUP_CELLS + cell], 0);
        atomicStore(&local_sums[2u * GROUP_CELLS + cell], 0);
    }
    workgroupBarrier();

    let shifts = (vec4(0u, 1u, 2u, 3u) * group.bits) % 32u;
    for (var position = first + place.thread; position < end; position += THREADS) {
        let row = row_at(span.half, span.start + position);
        let value = limbs[limb * args.rows + row];
        if value.y < 0 { continue; }
        for (var word = group.first_word; word < group.first_word + group.words; word++) {
            let bins = (vec4(records[row * args.record_words + word]) >> shifts) & vec4((1u << group.bits) - 1u);
            let firsts = first_cells[word];
            add_row(firsts.x, bins.x, value);
            add_row(firsts.y, bins.y, value);
            add_row(firsts.z, bins.z, value);
            add_row(firsts.w, bins.w, value);
        }
    }
    workgroupBarrier();

    for (var cell = place.thread; cell < local_cells; cell += THREADS) {
        let value = vec2(atomicLoad(&local_sums[cell]), atomicLoad(&local_sums[GROUP_CELLS + cell]));
        add_to_histogram(cell, value, atomicLoad(&local_sums[2u * GROUP_CELLS + cell]));
    }
}
